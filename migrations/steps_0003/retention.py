"""The chance of recall at which a course's reviews fall due, and whether they are of cards."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column(
        "courses", sa.Column("retention", sa.Double, nullable=False, server_default="0.9")
    )
    op.add_column("courses", sa.Column("flashcards", sa.Boolean))
