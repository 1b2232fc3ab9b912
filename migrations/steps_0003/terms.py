"""Whether a model came from another course, and the skills renamed since it was trained."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    inherited = sa.Column("inherited", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("models", inherited)
    op.add_column("models", sa.Column("renames", sa.Text, nullable=False, server_default="[]"))
