"""What learners are called. A learner need not have answered yet.

A name is kept under the present id, and changes only while that learner's row is locked.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Executable, delete, insert, select

from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.log.learners import drop_unused, lock
from app.storage.schema import in_course, learner_names
from models.spelling import MAX_ID_LENGTH, canonical

_n = learner_names.c


class Moved(NamedTuple):
    """What a merge did with the old id's name."""

    name: str | None = None
    taken: bool = False  # The other learner had none, and took this.
    imports: str | None = None  # that held it


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    asked = bulk.lists(_n.learner_id)
    return select(_n.learner_id, _n.name, _n.imports).where(in_course(learner_names), asked)


@BulkStatement
def _delete(bulk: Bulk) -> Executable:
    return delete(learner_names).where(in_course(learner_names), bulk.lists(_n.learner_id))


@BulkStatement
def _insert(bulk: Bulk) -> Executable:
    return insert(learner_names).from_select(_n.keys(), bulk.rows(*_n))


def of(connection: CourseConnection, learner_ids: Iterable[str]) -> dict[str, str]:
    """By present id. Learners without a name are left out."""
    return {row[0]: row[1] for row in _select(connection, zip(learner_ids))}


def put(connection: CourseConnection, names: Mapping[str, str | None]) -> int:
    """In a transaction, by any of a learner's ids. None or a blank clears. Counts the changes."""
    locked = lock(connection, names)
    drop_unused(connection, locked.values())
    # Of several ids of one learner, the present one has the last word.
    ordered = sorted(names, key=lambda given: locked[given].learner_id == given)
    wanted = {locked[given].learner_id: tidy(names[given]) for given in ordered}
    stored = of(connection, wanted)
    changed = {key: name for key, name in wanted.items() if name != stored.get(key)}
    # A name that a file gave is now confirmed, and no undo takes it.
    confirmed = {key: wanted[key] for key in _holders(connection, wanted)}
    replace(connection, changed | confirmed)
    return len(changed)


def move(connection: CourseConnection, old: str, new: str) -> Moved:
    """For a merge. `new` keeps its own name, if it has one."""
    stored = of(connection, [old, new])
    if old not in stored:
        return Moved()
    imports = _holders(connection, [old]).get(old)
    if new not in stored:
        replace(connection, {new: stored[old]}, imports)
    replace(connection, {old: None})
    return Moved(stored[old], new not in stored, imports)


def move_back(connection: CourseConnection, old: str, new: str, moved: Moved) -> None:
    """The reverse of `move`. A name that `new` was given since then stays."""
    imports = moved.imports
    if moved.taken and of(connection, [new]).get(new) == moved.name:
        imports = _holders(connection, [new]).get(new)
        replace(connection, {new: None})
    replace(connection, {old: moved.name}, imports)


def _holders(connection: CourseConnection, learner_ids: Iterable[str]) -> dict[str, str]:
    return {row[0]: row[2] for row in _select(connection, zip(learner_ids)) if row[2]}


def replace(
    connection: CourseConnection, names: Mapping[str, str | None], imports: str | None = None
) -> None:
    """Of locked learners, by present id."""
    if names:
        _delete(connection, zip(names))
        _insert(connection, ((key, name, imports) for key, name in names.items() if name))


def tidy(name: str | None) -> str | None:
    """On one line, with single spaces."""
    words = (name or "").replace("\0", " ").split()
    return canonical(" ".join(words)[:MAX_ID_LENGTH]) or None
