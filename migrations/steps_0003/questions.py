"""What an author says of a question, and the marks of void questions and their answers."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    for flag in ("void", "from_answers"):
        column = sa.Column(flag, sa.Boolean, nullable=False, server_default=sa.false())
        op.add_column("questions", column)
    op.add_column("questions", sa.Column("options", sa.Integer))
    op.add_column("questions", sa.Column("prior_difficulty", sa.Double))
    op.add_column("interactions", sa.Column("void", sa.Boolean))
    op.add_column("interactions", sa.Column("first_score", sa.Double))
