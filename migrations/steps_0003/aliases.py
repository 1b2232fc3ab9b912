"""The old ids of merged learners, and what links them to marks once they are erased."""

import sqlalchemy as sa
from alembic import op

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "aliases",
        sa.Column("course", sa.BigInteger, autoincrement=False),
        sa.Column("alias", Id),
        sa.Column("learner_id", Id, nullable=False),
        sa.Column("merged_into", Id, nullable=False),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("moved", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("course", "alias", name="pk_aliases"),
    )
    op.create_index("ix_aliases_learner_id_course", "aliases", ["learner_id", "course"])
    op.create_table(
        "erased_aliases",
        sa.Column("course", sa.BigInteger, autoincrement=False),
        sa.Column("mark", sa.BigInteger),
        sa.Column("pseudonym", Id),
        sa.PrimaryKeyConstraint("course", "mark", "pseudonym", name="pk_erased_aliases"),
        sqlite_with_rowid=False,
    )
