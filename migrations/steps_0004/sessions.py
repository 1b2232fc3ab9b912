"""Credentials that expire: sessions, learners' tokens and launches' tickets."""

import sqlalchemy as sa
from alembic import op

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("digest", Id),
        sa.Column("ticket", sa.Boolean, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False),
        sa.Column("key_id", Id),
        sa.Column("registration_id", Id),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("course", sa.BigInteger),
        sa.Column("groups", sa.JSON),
        sa.Column("learner_id", Id),
        sa.PrimaryKeyConstraint("digest", name="pk_sessions"),
    )
    op.create_index("ix_sessions_expires_at", "sessions", ["expires_at"])
    op.create_index("ix_sessions_course_learner_id", "sessions", ["course", "learner_id"])
