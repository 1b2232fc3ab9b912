"""Listing and searching a course's learners: all who have answers or a name, or some groups'."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, LargeBinary, cast, func, or_, select, union

from app.answers.folding import fold
from app.storage.connection.course import CourseConnection
from app.storage.log import learners, names
from app.storage.log.groups import members_of
from app.storage.schema import group_members, in_course, learner_names
from app.storage.schema import learners as answering
from models.spelling import learner_prefixes

_l, _m, _n = answering.c, group_members.c, learner_names.c


class Listed(NamedTuple):
    learner_id: str
    name: str | None
    interactions: int


def page(
    connection: CourseConnection,
    only: Collection[str] | None,
    prefix: str,
    search: str | None,
    after: str,
    limit: int,
) -> list[Listed]:
    """In order of id. `only` names groups, or is None."""
    starts = tuple(learner_prefixes(prefix))
    if search:
        matches = matching(connection, only, search)
        found = sorted(each for each in matches if each > after and each.startswith(starts))[:limit]
    else:
        found = _in_order(connection, only, starts, after, limit)
    named, heads = names.of(connection, found), learners.heads(connection, found)
    return [
        Listed(each, named.get(each), heads[each].interactions if each in heads else 0)
        for each in found
    ]


def _in_order(
    connection: CourseConnection,
    only: Collection[str] | None,
    starts: Collection[str],
    after: str,
    limit: int,
) -> list[str]:
    everyone = [select(c).where(in_course(c.table)) for c in (_l.learner_id, _n.learner_id)]
    found: set[str] = set()
    for query in everyone if only is None else [members_of(only).distinct()]:
        (column,) = query.selected_columns
        wanted = query.where(column > after).order_by(column).limit(limit)
        if any(starts):
            # As a range, which the index serves and in which no character is special.
            ranges = ((column >= each) & (column <= each + chr(0x10FFFF)) for each in starts)
            wanted = wanted.where(or_(*ranges))
        found.update(connection.scalars(wanted))
    return sorted(found)[:limit]


def matching(connection: CourseConnection, only: Collection[str] | None, text: str) -> list[str]:
    """Those who have each word of the text in their name or id. The closest come first."""
    words = set(fold(text).replace(",", " ").split())
    if not words:
        return []
    longest = max(words, key=len)

    def may_match(column: ColumnElement[str]) -> ColumnElement[bool]:
        """SQL can fold ASCII, and so spares `fold` most of it."""
        sqlite = connection.dialect.name == "sqlite"
        size = func.length(cast(column, LargeBinary)) if sqlite else func.octet_length(column)
        lower = func.lower(column.collate("BINARY" if sqlite else "C"))
        return (size > func.length(column)) | lower.contains(longest, autoescape=True)

    named = select(_n.learner_id, _n.name).where(
        in_course(learner_names), may_match(_n.name) | may_match(_n.learner_id)
    )
    if only is None:
        columns = (_l.learner_id, _m.learner_id)
        ids = union(*(select(c).where(in_course(c.table), may_match(c)) for c in columns))
        candidates = dict.fromkeys(connection.scalars(ids).all(), "")
    else:
        named = named.where(_n.learner_id.in_(members_of(only)))
        candidates = dict.fromkeys(connection.scalars(members_of(only)).all(), "")
    candidates.update((row[0], row[1]) for row in connection.execute(named).all())

    found = []
    for learner_id, name in candidates.items():
        parts = fold(learner_id), fold(name)
        if all(map(" ".join(parts).__contains__, words)):
            # The shortest text that has the word, so that an exact id or name leads.
            found.append((min(len(part) for part in parts if longest in part), learner_id))
    return [learner_id for _, learner_id in sorted(found)]
