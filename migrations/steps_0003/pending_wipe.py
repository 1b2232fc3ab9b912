"""SQLite's file is wiped in one go, so a request has a time in place of its progress."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("pending_wipe", sa.Column("requested_at", sa.BigInteger))
    op.execute("UPDATE pending_wipe SET requested_at = 0")
    op.drop_column("pending_wipe", "position")
    op.drop_column("pending_wipe", "passes")
