"""Derived data that follows the log, and what undoing a mistake needs. It is one transaction."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
