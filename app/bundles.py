"""Where the service keeps its bundles, and how one gets there and becomes active."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection

from app.errors import ConflictError
from app.settings import Settings
from app.storage import registry
from app.storage.database import Database
from models.bundle import MANIFEST, Manifest, new_bundle, read_manifest, read_questions
from models.errors import BundleError
from models.interface import Device, Model
from models.runtime import load_model
from models.starter import STARTER, Starter


class Bundles:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._root = settings.data_path("bundles")
        self._root.mkdir(exist_ok=True)

    def load(self, version: str, device: Device = "cpu") -> Model:
        if version == STARTER:
            return Starter()
        model = load_model(self._root / version, device)
        if model.version != version:
            raise BundleError(f"The folder of version {version} holds version {model.version}.")
        return model

    def add(self, source: Path) -> Manifest:
        """Store and register a bundle, inactive. Adding it again mends a damaged copy."""
        manifest = self.store(source)
        self._database.write(self.register, source, manifest)
        return manifest

    def store(self, source: Path) -> Manifest:
        """Copy a bundle in, whole, if it loads."""
        manifest = read_manifest(source)
        load_model(source)
        target = self._root / manifest.version
        try:
            read_manifest(target)
        except BundleError:
            shutil.rmtree(target, ignore_errors=True)
            with new_bundle(target) as draft:
                for name in (MANIFEST, *manifest.checksums):
                    shutil.copyfile(source / name, draft / name)
        return manifest

    @staticmethod
    def register(connection: Connection, source: Path, manifest: Manifest) -> None:
        registry.add(connection, manifest, read_questions(source), datetime.now(UTC))

    def activate(self, version: str) -> registry.Deployment:
        """An operator's choice. A bundle that does not load is refused."""
        self._database.read(registry.get, version)
        try:
            self.load(version)
        except BundleError as error:
            raise ConflictError("bundle_unusable", str(error), "version") from error
        return self._database.write(registry.choose, version)
