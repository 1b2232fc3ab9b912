"""Marks a skill whose last question was retagged, which would otherwise pass for a unit."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    emptied = sa.Column("emptied", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("skills", emptied)
