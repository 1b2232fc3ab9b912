"""A calibration for each course, in place of the difficulties on answers and questions."""

import sqlalchemy as sa
from alembic import op

Big = sa.BigInteger


def upgrade() -> None:
    # Not in Alembic's batch mode, which would copy the log and build its index again.
    op.drop_column("interactions", "difficulty")
    op.drop_column("questions", "difficulty")
    op.drop_column("catalogue", "difficulty_token")
    op.create_table(
        "calibrations",
        sa.Column("course", Big, primary_key=True, autoincrement=False),
        *(
            sa.Column(name, Big, nullable=False, server_default="0")
            for name in ("number", "token", "checked_at", "next_check_at")
        ),
        sa.Column("content", sa.LargeBinary),
    )
    op.execute("INSERT INTO calibrations (course) SELECT course FROM learning")
    # A refit makes the first calibration.
    op.execute(
        "UPDATE learning SET outdated_at ="
        " (SELECT created_at FROM courses WHERE courses.course = learning.course)"
        " WHERE course IN (SELECT course FROM questions)"
    )
