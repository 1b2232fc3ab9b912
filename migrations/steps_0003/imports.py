"""What the undo of an import needs. Answers that are stored already belong to no import."""

import sqlalchemy as sa
from alembic import op

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("interactions", sa.Column("imports", Id))
    op.add_column("interactions", sa.Column("replaced", sa.Text))
    op.add_column("statements", sa.Column("voided_by", sa.Integer))
    op.add_column("statements", sa.Column("replaced", sa.Text))
    op.create_table(
        "imports",
        sa.Column("course", sa.BigInteger, autoincrement=False),
        sa.Column("number", sa.Integer),
        sa.Column("import_id", Id, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("format", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.BigInteger),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("course", "number", name="pk_imports"),
    )
    op.create_table(
        "import_edits",
        sa.Column("course", sa.BigInteger, autoincrement=False),
        sa.Column("kind", Id),
        sa.Column("name", Id),
        sa.Column("number", sa.Integer),
        sa.Column("replaces", sa.Boolean, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("course", "kind", "name", "number", name="pk_import_edits"),
        sqlite_with_rowid=False,
    )
