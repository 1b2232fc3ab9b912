"""What imports said of questions and skills, and what those would be without one of them.

An import notes a value that it offers even where the catalogue has one already, so that this value
takes over if an earlier import is undone.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import orjson
from sqlalchemy import Executable, bindparam, delete, select

from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.schema import import_edits, in_course

_e = import_edits.c

Kind = Literal["question", "skill"]
Fields = dict[str, Any]


class Edit(NamedTuple):
    number: int
    replaces: bool  # a bank or a skill table does, while a log only fills gaps
    before: Fields
    given: Fields

    def applied(self, field: str, value: object) -> object:
        return self.given[field] if self.replaces or not value else value

    def changes(self) -> bool:
        return any(self.applied(field, value) != value for field, value in self.before.items())


def edit(number: int, before: NamedTuple, given: Fields, *, replaces: bool) -> Edit:
    return Edit(number, replaces, {field: getattr(before, field) for field in given}, given)


def without(number: int, edits: Sequence[Edit], present: Fields) -> tuple[Fields, list[Edit]]:
    """Replay one name's edits without an import's. What was set by other means stays.

    Gives the values to set, and the other edits as they would then have been made.
    """
    rest = {e.number: e._replace(before=dict(e.before)) for e in edits if e.number != number}
    values = {}
    for field in (field for e in edits if e.number == number for field in e.given):
        actual = replayed = object()
        for each in (e for e in edits if field in e.given):
            if each.before[field] != actual:
                replayed = each.before[field]
            actual = each.applied(field, each.before[field])
            if each.number != number:
                rest[each.number].before[field] = replayed
                replayed = each.applied(field, replayed)
        if present[field] == actual != replayed:
            values[field] = replayed
    return values, list(rest.values())


def _inserting(bulk: Bulk, *, overwrite: bool) -> Executable:
    new = bulk.insert(import_edits).from_select(_e.keys(), bulk.rows(*_e))
    if overwrite:
        content = {"content": new.excluded.content}
        return new.on_conflict_do_update(index_elements=import_edits.primary_key, set_=content)
    return new.on_conflict_do_nothing()


_add = BulkStatement(lambda bulk: _inserting(bulk, overwrite=False))
_put = BulkStatement(lambda bulk: _inserting(bulk, overwrite=True))


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    return (
        select(_e.name, _e.number, _e.replaces, _e.content)
        .where(in_course(import_edits), _e.kind == bindparam("of_kind"))
        .where(_e.name.in_(bulk.rows(_e.name)))
        .order_by(_e.number)
    )


@BulkStatement
def _delete(bulk: Bulk) -> Executable:
    own = _e.kind == bindparam("of_kind"), _e.number == bindparam("own")
    return delete(import_edits).where(
        in_course(import_edits), *own, _e.name.in_(bulk.rows(_e.name))
    )


def note(connection: CourseConnection, kind: Kind, edits: Mapping[str, Edit]) -> None:
    """Under the catalogue's lock. An import that is run again keeps what it first noted."""
    if edits:
        _add(connection, (_row(kind, name, each) for name, each in edits.items()))


def names(connection: CourseConnection, kind: Kind, number: int | None = None) -> list[str]:
    """Those that an import has edited or, without its number, any bank or skill table."""
    whose = _e.replaces if number is None else _e.number == number
    query = select(_e.name).where(in_course(import_edits), _e.kind == kind, whose)
    return list(connection.scalars(query.distinct()))


def read(connection: CourseConnection, kind: Kind, named: Iterable[str]) -> dict[str, list[Edit]]:
    """Each name's edits, oldest first."""
    found = defaultdict(list)
    for name, number, replaces, content in _select(connection, zip(named), of_kind=kind).all():
        before, given = map(_with_tuples, orjson.loads(content))
        found[name].append(Edit(number, replaces, before, given))
    return found


def drop(
    connection: CourseConnection, kind: Kind, number: int, rest: Mapping[str, list[Edit]]
) -> None:
    """Leave these names with the edits that `without` gave."""
    _delete(connection, zip(rest), of_kind=kind, own=number)
    if later := [
        _row(kind, name, e) for name, own in rest.items() for e in own if e.number > number
    ]:
        _put(connection, later)


def _row(kind: Kind, name: str, edit: Edit) -> tuple[object, ...]:
    content = orjson.dumps((edit.before, edit.given)).decode()
    return kind, name, edit.number, edit.replaces, content


def _with_tuples(fields: Fields) -> Fields:
    return {k: tuple(value) if isinstance(value, list) else value for k, value in fields.items()}
