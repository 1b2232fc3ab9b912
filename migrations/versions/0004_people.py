"""Learners' names, sessions, and platforms that launch by LTI. It is one transaction."""

from migrations.steps_0002 import planner_statistics
from migrations.steps_0004 import keys, lti, names, rosters, sessions

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    lti.upgrade()
    sessions.upgrade()
    keys.upgrade()
    names.upgrade()
    rosters.upgrade()
    planner_statistics.upgrade()  # Last, for the new tables.
