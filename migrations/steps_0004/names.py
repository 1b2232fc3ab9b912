"""What learners are called."""

import sqlalchemy as sa
from alembic import op

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "learner_names",
        sa.Column("course", sa.BigInteger, autoincrement=False),
        sa.Column("learner_id", Id),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("imports", sa.Text),
        sa.PrimaryKeyConstraint("course", "learner_id", name="pk_learner_names"),
        sqlite_with_rowid=False,
    )
