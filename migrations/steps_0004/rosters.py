"""Classes that follow an LMS, and the ids that their rosters give."""

import sqlalchemy as sa
from alembic import op

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "lms_classes",
        sa.Column("course", sa.BigInteger, autoincrement=False),
        sa.Column("group_id", Id),
        sa.Column("registration_id", Id, nullable=False),
        sa.Column("context_id", Id, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("roster_url", sa.Text),
        sa.Column("tried_at", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("fetched_at", sa.BigInteger),
        sa.Column("error", sa.Text),
        sa.PrimaryKeyConstraint("course", "group_id", name="pk_lms_classes"),
        sa.UniqueConstraint(
            "course",
            "registration_id",
            "context_id",
            name="uq_lms_classes_course_registration_id_context_id",
        ),
    )
    op.create_table(
        "roster_ids",
        sa.Column("course", sa.BigInteger, autoincrement=False),
        sa.Column("group_id", Id),
        sa.Column("learner_id", Id),
        sa.Column("other_id", Id),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("undone", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.PrimaryKeyConstraint(
            "course", "group_id", "learner_id", "other_id", name="pk_roster_ids"
        ),
        sqlite_with_rowid=False,
    )
