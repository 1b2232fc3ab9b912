"""Making, listing and revoking keys, within the courses of the admin who does it."""

from collections.abc import Collection

from sqlalchemy import Connection

from app.auth.keyring import GENERATED_NAME
from app.auth.roles import Role
from app.errors import ForbiddenError, InvalidError, NotFoundError, UnauthenticatedError
from app.storage.connection.course import held
from app.storage.control import audit, keys
from app.storage.control import courses as stored_courses
from app.storage.control.keys import StoredKey
from app.storage.default_course import DEFAULT_COURSE
from app.storage.log import groups as stored_groups

# Ids of courses, or None for all that there are or will be.
Reach = Collection[str] | None


def create(
    connection: Connection,
    role: Role,
    name: str | None = None,
    courses: Reach = None,
    groups: Collection[str] | None = None,
    *,
    all_courses: bool = False,
    within: Reach = None,
    by: str = audit.COMMAND_LINE,
) -> tuple[str, StoredKey]:
    """In a transaction. Gives the key, which cannot be had again, and what is stored of it."""
    if name == GENERATED_NAME:
        detail = f"The name {name} is kept for the key that a first start makes."
        raise InvalidError("invalid_field", detail, "name")
    if all_courses and (courses or groups):
        detail = "A key for all courses names no courses or groups."
        raise InvalidError("invalid_field", detail, "all_courses")
    course_ids = sorted(set(courses)) if courses else [DEFAULT_COURSE] if groups else None
    group_ids = sorted(set(groups)) if groups else None
    if groups and role != Role.READ:
        raise InvalidError("invalid_field", "Only a read key can be limited to groups.", "groups")
    if groups and len(course_ids or ()) != 1:
        detail = "A key that is limited to groups has exactly one course."
        raise InvalidError("invalid_field", detail, "courses")
    if not _lies_within(course_ids, within):
        detail = "This key makes keys only for its own courses. Name some of them in `courses`."
        raise ForbiddenError("outside_courses", detail, "courses")
    if not course_ids and not all_courses and stored_courses.count(connection) > 1:
        detail = (
            "This service has several courses. Name the key's in `courses` (--course), "
            "or say that it is for all with `all_courses` (--all-courses)."
        )
        raise InvalidError("invalid_field", detail, "courses")
    for course_id in course_ids or ():
        _check_exists(connection, course_id, group_ids or [])
    # Replicas trust a revoked key for another second, and what it made then would escape a cascade.
    if keys.is_revoked(connection, by):
        raise UnauthenticatedError("invalid_key", "The key is revoked.", "Authorization")
    key = keys.generate()
    keys.add(connection, key, role, name, group_ids, courses=course_ids, by=by)
    stored = keys.find(connection, keys.digest(key))
    assert stored
    return key, stored


def listing(connection: Connection, within: Reach) -> list[StoredKey]:
    return [key for key in keys.listing(connection) if _lies_within(key.courses, within)]


def revoke(connection: Connection, key_id: str, *, cascade: bool, within: Reach, by: str) -> None:
    """A key that the admin may not see is not told apart from one that does not exist.

    A cascade stays within the admin's courses, since no key reaches further than its maker.
    """
    if all(key.key_id != key_id for key in listing(connection, within)):
        detail = "There is no such key. GET /admin/keys shows the ids."
        raise NotFoundError("unknown_key", detail, "key_id")
    keys.revoke(connection, key_id, cascade=cascade, by=by)


def _lies_within(courses: Reach, within: Reach) -> bool:
    """A key that has lost all its courses lies within no course's."""
    return within is None or (bool(courses) and set(courses or ()) <= set(within))


def _check_exists(connection: Connection, course_id: str, group_ids: list[str]) -> None:
    """The course is held, so that its deletion comes afterwards and takes it from the new key."""
    if (course := stored_courses.find(connection, course_id)) is None:
        raise NotFoundError("unknown_course", f"There is no course {course_id!r}.", "courses")
    own = held(connection, course)
    if group_ids and (unknown := set(group_ids) - stored_groups.sizes(own, group_ids).keys()):
        detail = f"There is no group {min(unknown)!r}. Make it with PUT /groups/{{id}}."
        raise NotFoundError("unknown_group", detail, "groups")
