"""The service's bundles. They are kept in SQL or an object store, and never on one replica."""

from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import Connection

from app import object_store
from app.errors import ConflictError
from app.settings import Settings
from app.storage import bundle_files, registry
from app.storage.database import Database
from models.bundle import MANIFEST, Manifest, read_manifest, read_questions
from models.errors import BundleError
from models.interface import Device, Model
from models.runtime import load_model
from models.starter import Starter


class Staged(NamedTuple):
    """A bundle that loads, and that is in the object store if there is one."""

    folder: Path
    manifest: Manifest
    location: str | None

    def register(self, connection: Connection) -> None:
        known = read_questions(self.folder)
        registry.add(connection, self.manifest, self.location, known, datetime.now(UTC))
        files = [] if self.location else [self.folder / name for name in _names(self.manifest)]
        bundle_files.put(connection, self.manifest.version, files)


class Bundles:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._url = settings.bundle_url

    def load(self, version: str, device: Device = "cpu") -> Model:
        stored = self._database.read(registry.get, version)
        if stored.manifest is None:
            return Starter()
        with TemporaryDirectory(prefix="ktserve-") as scratch:
            folder = Path(scratch, version)
            folder.mkdir()
            for name in _names(Manifest.model_validate(stored.manifest)):
                if stored.location:
                    object_store.get(f"{stored.location}/{name}", folder / name)
                else:
                    self._database.snapshot(bundle_files.get, version, name, folder / name)
            try:
                model = load_model(folder, device)
            except BundleError as error:
                raise BundleError(str(error).replace(str(folder), version)) from error
        if model.version != version:
            raise BundleError(f"Version {model.version} is stored in the place of {version}.")
        return model

    def add(self, folder: Path) -> Manifest:
        """Store and register a bundle, inactive. Adding it again mends a damaged copy."""
        staged = self.stage(folder)
        self._database.write(staged.register)
        return staged.manifest

    def stage(self, folder: Path) -> Staged:
        manifest = read_manifest(folder)
        load_model(folder)
        location = self._url and f"{self._url.rstrip('/')}/{manifest.version}"
        for name in _names(manifest) if location else ():
            object_store.put(folder / name, f"{location}/{name}")
        return Staged(folder, manifest, location)

    def checked(self, version: str) -> Model:
        """`load`, for an operator who named the version."""
        try:
            return self.load(version)
        except BundleError as error:
            raise ConflictError("bundle_unusable", str(error), "version") from error

    def activate(self, version: str) -> registry.Deployment:
        """An operator's choice. A bundle whose stored copy does not load is refused."""
        self.checked(version)
        return self._database.write(registry.choose, version)

    def prune(self, keep: int) -> list[str]:
        removed = self._database.write(registry.prune, keep)
        for stored in removed:
            for name in _names(Manifest.model_validate(stored.manifest)) if stored.location else ():
                object_store.remove(f"{stored.location}/{name}")
        return [stored.version for stored in removed]


def _names(manifest: Manifest) -> list[str]:
    return [*manifest.checksums, MANIFEST]
