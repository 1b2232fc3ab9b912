"""Derived data that follows the log, and what undoing a mistake needs. It is one transaction."""

from migrations.steps_0002 import planner_statistics
from migrations.steps_0003 import (
    aliases,
    calibrations,
    emptied_skills,
    imports,
    pending_wipe,
    questions,
    refits,
    retention,
    terms,
)

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    aliases.upgrade()
    questions.upgrade()
    calibrations.upgrade()
    terms.upgrade()
    refits.upgrade()
    imports.upgrade()
    pending_wipe.upgrade()
    retention.upgrade()
    emptied_skills.upgrade()
    planner_statistics.upgrade()  # Last, for the new tables.
