"""Pairs of learners whom a roster shows to be one person, and their merge."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from app.errors import ConflictError
from app.storage.connection.course import CourseConnection
from app.storage.log import learner_merge, learners, names, roster_ids
from app.storage.log.roster_ids import Claim


class Side(NamedTuple):
    learner_id: str
    name: str | None
    interactions: int


class Pair(NamedTuple):
    learner: Side  # the class's member
    other: Side
    matched_by: str


def listing(connection: CourseConnection) -> list[Pair]:
    kinds = {(claim.learner_id, claim.other_id): claim.kind for claim in _waiting(connection)}
    ids = {each for pair in kinds for each in pair}
    named, heads = names.of(connection, ids), learners.heads(connection, ids)

    def side(learner_id: str) -> Side:
        count = heads[learner_id].interactions if learner_id in heads else 0
        return Side(learner_id, named.get(learner_id), count)

    return [Pair(side(own), side(other), kind) for (own, other), kind in sorted(kinds.items())]


def count_waiting(connection: CourseConnection, group_id: str) -> int:
    """How many of a class's members have answers under another id."""
    return len({claim.learner_id for claim in _waiting(connection) if claim.group_id == group_id})


def merge(connection: CourseConnection, shown: Iterable[tuple[str, str]], by: str) -> int:
    """In a transaction. Takes the ids of pairs that an admin has seen, and counts the merges."""
    asked = sorted(set(shown))
    # All at once first, in the order in which every writer locks learners.
    locked = learners.lock(connection, (each for pair in asked for each in pair))
    todo = [(own, other) for own, other in asked if locked[own] is not locked[other]]
    if not {(claim.learner_id, claim.other_id) for claim in _waiting(connection)} >= set(todo):
        detail = "pairs: The rosters no longer show all of these. Nothing was merged. List again."
        raise ConflictError("unknown_pair", detail, "pairs")
    learners.drop_unused(connection, locked.values())
    for own, other in todo:
        learner_merge.merge(connection, other, own, by)
    return len(todo)


def _waiting(connection: CourseConnection) -> Collection[Claim]:
    """The claims to an id that has answers, and that no other member of any class has or claims."""
    claims, claimants = roster_ids.standing(connection), defaultdict(set)
    for claim in claims:
        claimants[claim.other_id].add(claim.learner_id)
    sole = [c for c in claims if c.other_id != c.learner_id and len(claimants[c.other_id]) == 1]
    heads = learners.heads(connection, {claim.other_id for claim in sole})
    return [c for c in sole if c.other_id in heads and heads[c.other_id].interactions]
