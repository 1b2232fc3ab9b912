"""API keys. Only a key's hash is stored; keys are long and random, so a quick hash is enough."""

import secrets
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import Connection, Executable, select, update

from app.errors import NotFoundError
from app.storage.connection.bulk import Bulk
from app.storage.connection.database import shared_now
from app.storage.control import audit
from app.storage.schema import api_keys

_k = api_keys.c


class StoredKey(NamedTuple):
    key_id: str
    role: str
    name: str | None
    courses: list[str] | None
    groups: list[str] | None
    made_by: str | None  # as the audit trail names actors
    created_at: datetime
    revoked_at: datetime | None


def generate() -> str:
    return f"kt_{secrets.token_urlsafe(32)}"


def digest(key: str) -> str:
    return sha256(key.encode()).hexdigest()


def add(
    connection: Connection,
    key: str,
    role: str,
    name: str | None,
    groups: list[str] | None = None,
    *,
    courses: list[str] | None = None,
    by: str = audit.COMMAND_LINE,
) -> str:
    """Store a key and give its id. One that is stored already stays as it is, revoked or not."""
    key_id = digest(key)[:12]
    row = {"key_id": key_id, "digest": digest(key), "role": role, "name": name, "made_by": by}
    limits = {"courses": courses, "groups": groups}
    statement = Bulk(connection.dialect.name).insert(api_keys).on_conflict_do_nothing()
    if connection.scalar(
        statement.returning(_k.key_id), {**row, **limits, "created_at": shared_now(connection)}
    ):
        audit.note(connection, by, "key_created", key_id=key_id, role=role, **limits)
    return key_id


def find(connection: Connection, key_digest: str) -> StoredKey | None:
    """The key with this digest, unless it is revoked."""
    query = select(api_keys).where(_k.digest == key_digest, _k.revoked_at.is_(None))
    return next(iter(_stored(connection, query)), None)


def listing(connection: Connection) -> list[StoredKey]:
    return _stored(connection, select(api_keys).order_by(_k.created_at))


def _stored(connection: Connection, query: Executable) -> list[StoredKey]:
    rows = connection.execute(query)
    return [StoredKey(*(getattr(row, name) for name in StoredKey._fields)) for row in rows]


def id_of(connection: Connection, key_or_id: str) -> str:
    match = (_k.key_id == key_or_id) | (_k.digest == digest(key_or_id))
    if key_id := connection.scalar(select(_k.key_id).where(match)):
        return str(key_id)
    raise NotFoundError("unknown_key", "There is no such key. `ktserve keys list` shows the ids.")


def is_revoked(connection: Connection, actor: str) -> bool:
    """If it is not, revoking it waits for this transaction."""
    query = select(_k.revoked_at).where(_k.key_id == actor.removeprefix("key:"))
    return connection.scalar(query.with_for_update(read=True)) is not None


def lineage(connection: Connection, key_id: str) -> Iterator[str]:
    """The id, then those of the keys that it made, and theirs in turn.

    A key's own are looked up only once the caller has dealt with it.
    """
    waiting = [key_id]
    while waiting:
        yield (maker := waiting.pop())
        waiting += connection.scalars(select(_k.key_id).where(_k.made_by == f"key:{maker}"))


def revoke(
    connection: Connection, key_or_id: str, *, cascade: bool = False, by: str = audit.COMMAND_LINE
) -> None:
    """With `cascade`, its whole lineage, also past keys that are revoked already."""
    first = id_of(connection, key_or_id)
    change = update(api_keys).where(_k.revoked_at.is_(None)).returning(_k.key_id)
    change = change.values(revoked_at=shared_now(connection))
    for key_id in lineage(connection, first) if cascade else [first]:
        if connection.scalar(change.where(_k.key_id == key_id)):
            audit.note(connection, by, "key_revoked", key_id=key_id)


def lose_group(connection: Connection, course_id: str, group_id: str, by: str) -> None:
    for key in _limited_to(connection, course_id):
        if group_id in (key.groups or ()):
            rest = [name for name in key.groups or () if name != group_id]
            connection.execute(update(api_keys).where(_k.key_id == key.key_id).values(groups=rest))
            details = {"key_id": key.key_id, "course_id": course_id, "group": group_id}
            audit.note(connection, by, "key_lost_group", **details)


def lose_course(connection: Connection, course_id: str, by: str) -> None:
    """So that none reaches a later course with the same id. One that has no other is revoked."""
    for key in _limited_to(connection, course_id):
        rest = [name for name in key.courses or () if name != course_id]
        limits = {"courses": rest, "groups": None if key.groups is None else []}
        connection.execute(update(api_keys).where(_k.key_id == key.key_id).values(limits))
        audit.note(connection, by, "key_lost_course", key_id=key.key_id, course_id=course_id)
        if not rest:
            revoke(connection, key.key_id, by=by)


def _limited_to(connection: Connection, course_id: str) -> list[StoredKey]:
    """Locked for the rest of the transaction."""
    limited = select(api_keys).where(_k.courses.is_not(None)).order_by(_k.key_id).with_for_update()
    return [key for key in _stored(connection, limited) if course_id in (key.courses or ())]
