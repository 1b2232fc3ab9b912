"""Making a class what its LMS says: its members, their names, and their other ids."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from app.answers.head import LearnerRow
from app.storage.connection.course import CourseConnection
from app.storage.log import groups, learners, lms_classes, names, platforms, roster_ids
from app.storage.log.lms_classes import Context
from app.storage.privacy import tombstones
from ingest.platforms import Platforms


class Member(NamedTuple):
    """Its ids have no platform's prefix yet."""

    user_id: str
    account: str  # the id under which the LMS reports their answers; empty if it gave none
    name: str
    learns: bool  # is an active learner
    other_ids: dict[str, str]  # each with its kind
    numbered: bool  # The account is the LMS's own number, which other systems give to others.


def follow(
    connection: CourseConnection,
    address: str,
    group_id: str,
    roster: Sequence[Member],
    fetched_at: datetime,
) -> None:
    """In a transaction. `address` is the LMS's, as a platform."""
    known = platforms.register(connection, [address], numbered=any(m.numbered for m in roster))
    members = {known.learner_id(address, m.account): m for m in roster if m.learns and m.account}
    enrolled = {member.user_id for member in members.values()}
    # Those of teachers and of inactive learners, which no member may pass off as their own.
    taken = {each for m in roster if m.user_id not in enrolled for each in _ids(known, address, m)}
    claims = {
        own: {each: kind for each, kind in _ids(known, address, m).items() if each not in taken}
        | {own: roster_ids.OWN}
        for own, m in members.items()
    }
    # An erasure locks its learner too, so it comes wholly before this or after.
    locked = learners.lock(connection, (each for ids in claims.values() for each in ids))
    if lms_classes.note_fetch(connection, group_id, fetched_at):
        kept = _without_erased(connection, claims, locked)
        groups.put(connection, group_id, kept)
        named = {own: members[own].name for own in kept if members[own].name}
        names.put(connection, dict.fromkeys(claims.keys() - kept.keys()) | named)
        roster_ids.replace(connection, group_id, kept)
    learners.drop_unused(connection, locked.values())


def join(connection: CourseConnection, address: str, context: Context, member: Member) -> str:
    """In a transaction, for a learner's launch. Gives their own id, which no merge changes."""
    known = platforms.register(connection, [address], numbered=member.numbered)
    own = known.learner_id(address, member.account)
    locked = learners.lock(connection, [own])
    if _without_erased(connection, {own: {own: roster_ids.OWN}}, locked):
        # A class that has a roster is made by its teacher, so a deleted one stays away till then.
        unlisted = context.context_id and not context.roster_url
        if group_id := (lms_classes.put if unlisted else lms_classes.find)(connection, context):
            groups.add_member(connection, group_id, locked[own].learner_id)
            if member.name:
                names.put(connection, {own: member.name})
    learners.drop_unused(connection, locked.values())
    return own


def _ids(known: Platforms, address: str, member: Member) -> dict[str, str]:
    """As learner ids, each with its kind. Only an e-mail address is the same on all platforms.

    Plain ids that are no platform's came from files or the API, and may be the member's.
    """
    plain = not known.owns_plain_ids
    others = member.other_ids | ({member.account: "number"} if plain and member.account else {})
    ids = {
        known.learner_id(None if plain or kind == "email" else address, each): kind
        for each, kind in others.items()
    }
    if member.account:
        ids[known.learner_id(address, member.account)] = roster_ids.OWN
    return ids


def _without_erased(
    connection: CourseConnection,
    claims: Mapping[str, dict[str, str]],
    locked: Mapping[str, LearnerRow],
) -> dict[str, dict[str, str]]:
    """An erased id stays out until it answers again, and so does a member who has no other."""
    erasures = tombstones.erased_learners(connection, locked)
    gone = {each: erasures[each].when for each in erasures if not locked[each].arrivals}
    kept = {}
    for own, ids in claims.items():
        erased_at = max((gone[each] for each in ids if each in gone), default=-1)
        if locked[own].arrivals or any(locked[each].last_received_at > erased_at for each in ids):
            kept[own] = {each: ids[each] for each in ids if each == own or each not in gone}
    return kept
