"""Which model versions there are, and which of them is active."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, case, delete, insert, select, update

from app.errors import NotFoundError
from app.storage.connection.bulk import Bulk
from app.storage.connection.course import CourseConnection, CourseRef, next_number
from app.storage.control import audit, bundle_files, estimates, renames, trainings
from app.storage.schema import THIS_COURSE, deployment, in_course, models
from models.bundle import Manifest
from models.starter import STARTER


class Deployment(NamedTuple):
    active: str
    # An operator went back to an earlier version, so retraining activates nothing.
    pinned: bool


class StoredModel(NamedTuple):
    version: str
    name: str
    manifest: dict[str, Any] | None  # `starter` has none
    added_at: datetime
    location: str | None
    quality: dict[str, Any] | None
    automatic: bool
    inherited: bool
    renames: str

    def trained_until(self) -> datetime | None:
        """When a retraining read the log, or else when the bundle was made."""
        if self.manifest is None:
            return None
        return datetime.fromisoformat(self.manifest["cutoff"] or self.manifest["created_at"])


_MODELS = select(*(models.c[name] for name in StoredModel._fields)).where(in_course(models))


def set_up(connection: CourseConnection, now: datetime) -> None:
    """A new course starts with `starter`."""
    starter = {"version": STARTER, "name": STARTER, "position": 1, "added_at": now}
    connection.execute(insert(models).values(course=THIS_COURSE, **starter))
    connection.execute(insert(deployment).values(course=THIS_COURSE, active=STARTER, pinned=False))


def deployed(connection: CourseConnection, *, lock: bool = False) -> Deployment:
    query = select(deployment.c.active, deployment.c.pinned).where(in_course(deployment))
    return Deployment(*connection.execute(query.with_for_update() if lock else query).one())


def listing(connection: CourseConnection) -> tuple[Deployment, list[StoredModel]]:
    """The newest version comes first."""
    rows = connection.execute(_MODELS.order_by(models.c.position.desc()))
    stored = [StoredModel(*row) for row in rows]
    return deployed(connection), stored


def active_and_newest(
    connection: Connection, courses: Collection[CourseRef]
) -> dict[CourseRef, tuple[str, str]]:
    """Each course's active version, and the one that it was given last."""
    d, by_number = deployment.c, {course.number: course for course in courses}
    own = select(models.c.version).where(models.c.course == d.course)
    newest = own.order_by(models.c.position.desc()).limit(1).scalar_subquery()
    rows = connection.execute(select(d.course, d.active, newest).where(d.course.in_(by_number)))
    return {by_number[number]: (active, newest) for number, active, newest in rows}


def has(connection: CourseConnection, version: str) -> bool:
    return connection.execute(_MODELS.where(models.c.version == version)).first() is not None


def get(connection: CourseConnection, version: str) -> StoredModel:
    row = connection.execute(_MODELS.where(models.c.version == version)).first()
    if row is None:
        raise NotFoundError("unknown_model", f"There is no model version {version}.", "version")
    return StoredModel(*row)


def add(
    connection: CourseConnection,
    manifest: Manifest,
    location: str | None,
    now: datetime,
    *,
    automatic: bool,
) -> None:
    """Register a bundle, or another copy of one."""
    deployed(connection, lock=True)
    copy = {
        "manifest": manifest.model_dump(mode="json"),
        "location": location,
        "automatic": automatic,
    }
    connection.execute(
        Bulk(connection.dialect.name)
        .insert(models)
        .values(course=THIS_COURSE, position=next_number(connection, models.c.position))
        .values(version=manifest.version, name=manifest.model, added_at=now, **copy)
        .values(renames=renames.since(connection, manifest.cutoff or manifest.created_at))
        .on_conflict_do_update(index_elements=models.primary_key, set_=copy)
    )


def inherit(connection: CourseConnection, theirs: StoredModel, by: str) -> None:
    """Activate a version that has just been added as a copy of another course's."""
    own = update(models).where(in_course(models), models.c.version == theirs.version)
    connection.execute(own.values(inherited=True, renames=theirs.renames))
    _move(connection, Deployment(theirs.version, pinned=False), by)


def choose(connection: CourseConnection, version: str, by: str = audit.COMMAND_LINE) -> Deployment:
    """An operator's choice, which is pinned if it is stale or another version is later."""
    deployed(connection, lock=True)
    get(connection, version)
    chosen = update(models).where(in_course(models), models.c.version == version)
    connection.execute(chosen.values(automatic=False))
    stored = listing(connection)[1]
    latest = {stored[0].version, max(stored, key=_trained_at).version}
    pinned = latest != {version} or trainings.is_stale(connection, version)
    return _move(connection, Deployment(version, pinned), by)


def _trained_at(stored: StoredModel) -> float:
    return Manifest.model_validate(stored.manifest).created_at.timestamp() if stored.manifest else 0


def unpin(connection: CourseConnection, by: str = audit.COMMAND_LINE) -> Deployment:
    """The refit that it asks for sees to a stale model, and to a retraining that is due."""
    unpinned = _move(connection, deployed(connection, lock=True)._replace(pinned=False), by)
    estimates.outdate(connection)
    return unpinned


def to_retrain(connection: CourseConnection) -> StoredModel:
    """The active version, or else the stale one that gave way to `starter`."""
    query = select(deployment.c.active, deployment.c.previous).where(in_course(deployment))
    active, previous = connection.execute(query).one()
    gave_way = active == STARTER and previous and trainings.is_stale(connection, previous)
    return get(connection, previous if gave_way else active)


def promote(connection: CourseConnection, version: str, *, replacing: str, by: str) -> Deployment:
    """Activate `version` if `replacing` is still active and unpinned. Returns the prior state."""
    found = deployed(connection, lock=True)
    if found == Deployment(replacing, pinned=False):
        _move(connection, Deployment(version, pinned=False), by)
    return found


def set_quality(connection: CourseConnection, version: str, quality: dict[str, Any]) -> None:
    connection.execute(
        update(models).where(in_course(models), models.c.version == version).values(quality=quality)
    )


def prune(connection: CourseConnection, keep: int, *, automatic: bool) -> list[StoredModel]:
    """Remove all bundles but the newest `keep`, the active one, and the one active before it.

    With `automatic`, only those that no operator asked for, added or activated are counted.
    """
    in_use = connection.execute(
        select(deployment.c.active, deployment.c.previous)
        .where(in_course(deployment))
        .with_for_update()
    )
    spared = set(in_use.one())
    trained = [
        stored
        for stored in listing(connection)[1]
        if (stored.automatic if automatic else stored.manifest)
    ]
    removed = [stored for stored in trained[keep:] if stored.version not in spared]
    for stored in removed:
        bundle_files.remove(connection, stored.version)
        connection.execute(
            delete(models).where(in_course(models), models.c.version == stored.version)
        )
    return removed


def _move(connection: CourseConnection, to: Deployment, by: str) -> Deployment:
    before = deployed(connection)
    if to.active != before.active or to.pinned > before.pinned:
        details = {"version": to.active, "previous": before.active, "pinned": to.pinned}
        audit.note(connection, by, "model_activated", **details)
    elif to != before:
        audit.note(connection, by, "model_unpinned", version=to.active)
    d = deployment.c
    previous = case((d.active == to.active, d.previous), else_=d.active)
    connection.execute(
        update(deployment).where(in_course(deployment)).values(**to._asdict(), previous=previous)
    )
    return to
