"""A course's bundles. They are kept in SQL or an object store, and never on one replica."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from app.answers import tags
from app.errors import ConflictError
from app.registry import object_store
from app.settings import Settings
from app.storage.catalogue import borrowed_questions
from app.storage.connection.course import DEFAULT_COURSE, CourseConnection, CourseDatabase
from app.storage.control import audit, bundle_files, estimates, job_uploads, registry, renames
from app.storage.control.jobs import Claim
from models.bundle import (
    CHECKPOINT,
    GRAPHS,
    MANIFEST,
    VOCABULARY,
    Manifest,
    read_manifest,
)
from models.errors import BundleError
from models.interface import Device, Model
from models.renamed import renamed
from models.runtime.bundle_model import load_model
from models.starter import Starter

_TRAINED_FILES = (*GRAPHS, VOCABULARY, CHECKPOINT, MANIFEST)


class Staged(NamedTuple):
    """A bundle that loads, and that is in the object store if there is one."""

    folder: Path
    manifest: Manifest
    location: str | None

    def register(self, connection: CourseConnection, *, automatic: bool = False) -> None:
        registry.add(
            connection, self.manifest, self.location, datetime.now(UTC), automatic=automatic
        )
        files = [] if self.location else [self.folder / name for name in _names(self.manifest)]
        bundle_files.put(connection, self.manifest.version, files)
        if self.location:
            job_uploads.forget(connection, self.location)


class Bundles:
    def __init__(self, database: CourseDatabase, settings: Settings) -> None:
        self._database = database
        self._url = settings.bundle_url and settings.bundle_url.rstrip("/")
        # Two courses may have the same version, and each removes its own copy.
        if self._url and database.course.course_id != DEFAULT_COURSE:
            self._url += f"/course-{database.course.number:x}"

    def load(self, version: str, device: Device = "cpu") -> Model:
        """Under the skills' present names. `starter` knows none."""
        with self._fetched(version) as folder:
            model = _loaded(folder, version, device)
        since = self._database.read(registry.get, version).renames
        return renamed(model, renames.decode(since)) if folder else model

    @contextmanager
    def copy_of_active(self) -> Iterator[Staged | None]:
        """For another course, which keeps it in SQL so that one transaction makes the copy."""
        version = self._database.read(registry.deployed).active
        with refusing_unusable(), self._fetched(version) as folder:
            yield Staged(folder, read_manifest(folder), None) if folder else None

    def add(self, folder: Path) -> Manifest:
        """Store and register a bundle, inactive. Adding it again mends a damaged copy."""
        staged = self.stage(folder)
        self._database.write(staged.register)
        return staged.manifest

    def stage(self, folder: Path, claim: Claim | None = None) -> Staged:
        """Each attempt at a job uploads to a folder of its own, so removing that harms no other."""
        manifest = read_manifest(folder)
        load_model(folder)
        location = self._location(claim) if claim else self._under_url(manifest.version)
        if claim and location:
            self._database.write(job_uploads.begin, location, claim.token)
        for name in _names(manifest) if location else ():
            object_store.put(folder / name, f"{location}/{name}")
        return Staged(folder, manifest, location)

    def clean_up_after(self, claim: Claim) -> None:
        """Once a job's process has ended: remove what it uploaded, unless that became a version."""
        location = self._location(claim)
        if location and not self._database.read(job_uploads.is_registered, location):
            self.discard(location)

    def discard(self, location: str) -> None:
        """Remove an upload that never became a version."""
        remove_stored(location, None)
        self._database.write(job_uploads.forget, location)

    def checked(self, version: str) -> Model:
        """`load`, for an operator who named the version."""
        with refusing_unusable():
            return self.load(version)

    def activate(self, version: str, by: str = audit.COMMAND_LINE) -> registry.Deployment:
        """An operator's choice. A bundle whose stored copy does not load is refused."""
        trained_on = self.checked(version).questions()
        known = {str(question.id): tags.tidy(question.skills) for question in trained_on}

        def choose(connection: CourseConnection) -> registry.Deployment:
            chosen = registry.choose(connection, version, by)
            borrowed_questions.replace(connection, known)
            estimates.outdate(connection)
            return chosen

        return self._database.write(choose)

    def prune(self, keep: int, *, automatic: bool = False) -> list[str]:
        removed = self._database.write(registry.prune, keep, automatic=automatic)
        for stored in removed:
            if stored.location:
                remove_stored(stored.location, stored.manifest)
        return [stored.version for stored in removed]

    @contextmanager
    def _fetched(self, version: str) -> Iterator[Path | None]:
        """A temporary copy of a version's files. `starter` has none."""
        stored = self._database.read(registry.get, version)
        if stored.manifest is None:
            yield None
            return
        with TemporaryDirectory(prefix="ktserve-") as scratch:
            folder = Path(scratch, version)
            folder.mkdir()
            for name in _names(Manifest.model_validate(stored.manifest)):
                if stored.location:
                    object_store.get(f"{stored.location}/{name}", folder / name)
                else:
                    self._database.snapshot(bundle_files.get, version, name, folder / name)
            yield folder

    def _location(self, claim: Claim) -> str | None:
        return self._under_url(f"job-{claim.token}")

    def _under_url(self, name: str) -> str | None:
        return self._url and f"{self._url}/{name}"


def remove_stored(location: str, manifest: dict[str, Any] | None) -> None:
    """From the object store. A job's upload has no manifest until it becomes a version."""
    names = _names(Manifest.model_validate(manifest)) if manifest else _TRAINED_FILES
    object_store.remove(location, names)


def _loaded(folder: Path | None, version: str, device: Device) -> Model:
    if folder is None:
        return Starter()
    try:
        model = load_model(folder, device)
    except BundleError as error:
        raise BundleError(str(error).replace(str(folder), version)) from error
    if model.version != version:
        raise BundleError(f"Version {model.version} is stored in the place of {version}.")
    return model


@contextmanager
def refusing_unusable() -> Iterator[None]:
    try:
        yield
    except BundleError as error:
        raise ConflictError("bundle_unusable", str(error), "version") from error


def _names(manifest: Manifest) -> list[str]:
    return [*manifest.checksums, MANIFEST]
