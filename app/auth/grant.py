"""What a key, a session or a token may do, and to whom."""

from collections.abc import Collection, Hashable, Sequence
from datetime import datetime
from typing import NamedTuple

from app.auth.roles import Role
from app.errors import ForbiddenError
from app.storage.connection.course import CourseDatabase
from app.storage.control import audit
from app.storage.log import groups


class Grant(NamedTuple):
    role: Role
    # A read key may be limited to the members of these groups.
    groups: Collection[str] | None = None
    key_id: str | None = None  # None where keys are switched off
    # Any key may be limited to the courses with these ids.
    courses: Collection[str] | None = None
    # A token is for one learner: their present id, and then their aliases.
    learner_ids: Sequence[str] | None = None
    # A session that came by a launch has this in place of a key.
    registration_id: str | None = None
    # A key has neither. The digest names the stored session or token.
    digest: str | None = None
    expires_at: datetime | None = None

    @property
    def learner_id(self) -> str | None:
        return self.learner_ids[0] if self.learner_ids else None

    @property
    def sender(self) -> Hashable:
        """Whose turn it takes. A key's tokens share one, which is not the key's own."""
        return self.key_id, self.registration_id, self.learner_ids is None

    @property
    def actor(self) -> str:
        """As the audit trail names the key. A session acts as what opened it."""
        if self.registration_id:
            return f"lti:{self.registration_id}"
        return f"key:{self.key_id}" if self.key_id else audit.NO_KEY

    def check_role(self, needed: Role) -> None:
        if not self.role.covers(needed):
            detail = f"This needs the role {needed}; the key has {self.role}."
            raise ForbiddenError("insufficient_role", detail, "Authorization")

    def check_course(self, course_id: str) -> None:
        """Whether the course exists is not told to a key that may not see it."""
        if self.courses is not None and course_id not in self.courses:
            detail = "This key is limited to other courses. GET /courses lists them."
            raise ForbiddenError("outside_courses", detail, "course_id")

    def check_unlimited(self, to: str, field: str) -> None:
        if self.courses is not None:
            detail = f"Only an admin key that is not limited to courses may {to}."
            raise ForbiddenError("outside_courses", detail, field)

    def check_group(self, group_id: str) -> None:
        if self.groups is not None and group_id not in self.groups:
            raise outside_groups("group")

    def groups_for(self, database: CourseDatabase, group_id: str | None) -> Collection[str] | None:
        """The group that a request names, or else the key's own. None stands for everyone."""
        if group_id is None:
            return self.groups
        self.check_group(group_id)
        database.read(groups.check_exists, group_id)
        return [group_id]

    def check_own(self, learner_id: str, field: str = "learner_id") -> None:
        if self.learner_ids is not None and learner_id not in self.learner_ids:
            raise ForbiddenError("other_learner", "This token is for another learner.", field)

    def check_learners(self, database: CourseDatabase, learner_ids: Collection[str]) -> None:
        if self.groups is not None and database.read(groups.outsiders, self.groups, learner_ids):
            raise outside_groups("learner_id")


def outside_groups(field: str) -> ForbiddenError:
    return ForbiddenError(
        "outside_groups", "This key is limited to some groups of learners.", field
    )
