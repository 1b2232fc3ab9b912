"""The log, the catalogue, the model registry, jobs and keys."""

import secrets
import time

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create_log()
    _create_erasures()
    _create_catalogue()
    _create_groups()
    _create_registry()
    _create_jobs()
    _create_keys()


def _create_log() -> None:
    op.create_table(
        "learners",
        sa.Column("surrogate", Serial, primary_key=True, autoincrement=False),
        sa.Column("learner_id", Id, nullable=False, unique=True),
        sa.Column("token", sa.BigInteger, nullable=False),
        sa.Column("interactions", sa.Integer, nullable=False),
        sa.Column("arrivals", sa.Integer, nullable=False),
        sa.Column("last_order_key", sa.BigInteger, nullable=False),
        sa.Column("last_received_at", sa.BigInteger, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Every answer updates its learner's row. Room on the page spares the indexes.
        op.execute("ALTER TABLE learners SET (fillfactor = 70)")
    op.create_table(
        "interactions",
        sa.Column("learner", sa.BigInteger, primary_key=True),
        sa.Column("event_id", Id, primary_key=True),
        sa.Column("order_key", sa.BigInteger, nullable=False),
        sa.Column("arrival", sa.Integer, nullable=False),
        sa.Column("question_id", Id, nullable=False),
        sa.Column("skills", sa.Text, nullable=False),
        sa.Column("correct", sa.Boolean),
        sa.Column("answered_at", sa.BigInteger),
        sa.Column("received_at", sa.BigInteger, nullable=False),
        sa.Column("metadata", sa.Text),
        sa.Column("digest", sa.BigInteger, nullable=False),
        sa.Column("extras_digest", sa.BigInteger),
        sa.Column("first_correct", sa.Boolean),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "statements",
        sa.Column("statement_id", Id, primary_key=True),
        sa.Column("learner", sa.BigInteger),
        sa.Column("voided", sa.Boolean, nullable=False),
        sqlite_with_rowid=False,
    )


def _create_erasures() -> None:
    op.create_table(
        "erasures",
        sa.Column("mark", Serial, primary_key=True, autoincrement=False),
        sa.Column("erased_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "tombstones",
        sa.Column("mark", Serial, primary_key=True, autoincrement=False),
        sa.Column("answers", sa.Integer, nullable=False),
    )
    op.create_table(
        "erased_states",
        sa.Column("erased_at", sa.BigInteger, primary_key=True),
        sa.Column("surrogate", sa.BigInteger, primary_key=True),
    )


def _create_catalogue() -> None:
    op.create_table(
        "questions",
        sa.Column("position", Serial, primary_key=True),
        sa.Column("question_id", Id, nullable=False, unique=True),
        sa.Column("skills", sa.Text, nullable=False, server_default="[]"),
        sa.Column("text", sa.Text),
        sa.Column("retired", sa.Boolean, nullable=False),
    )
    op.create_table(
        "question_skills",
        sa.Column("skill", Id, primary_key=True),
        sa.Column(
            "question", Serial, sa.ForeignKey("questions.position"), primary_key=True, index=True
        ),
    )
    catalogue = op.create_table(
        "catalogue",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("token", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(catalogue, [{"id": 1, "token": 0}])


def _create_groups() -> None:
    op.create_table(
        "groups",
        sa.Column("position", Serial, primary_key=True),
        sa.Column("group_id", Id, nullable=False, unique=True),
    )
    group = sa.ForeignKey("groups.position", ondelete="CASCADE")
    op.create_table(
        "group_members",
        sa.Column("group", Serial, group, primary_key=True),
        sa.Column("learner_id", Id, primary_key=True, index=True),
    )


def _create_registry() -> None:
    models = op.create_table(
        "models",
        sa.Column("position", Serial, primary_key=True),
        sa.Column("version", Id, nullable=False, unique=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("manifest", sa.JSON),
        sa.Column("location", sa.Text),
        sa.Column("quality", sa.JSON),
        sa.Column("added_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "bundle_files",
        sa.Column("version", Id, sa.ForeignKey("models.version"), primary_key=True),
        sa.Column("name", Id, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    deployment = op.create_table(
        "deployment",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("active", Id, sa.ForeignKey("models.version"), nullable=False),
        sa.Column("previous", Id, sa.ForeignKey("models.version")),
        sa.Column("pinned", sa.Boolean, nullable=False),
        sa.Column("salt", sa.LargeBinary, nullable=False),
    )
    now = time.time_ns() // 1000
    op.bulk_insert(models, [{"version": "starter", "name": "starter", "added_at": now}])
    salt = secrets.token_bytes(32)
    op.bulk_insert(deployment, [{"id": 1, "active": "starter", "pinned": False, "salt": salt}])


def _create_jobs() -> None:
    op.create_table(
        "jobs",
        sa.Column("job_id", Id, primary_key=True),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("started_at", sa.BigInteger),
        sa.Column("finished_at", sa.BigInteger),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("claim", sa.Text),
        sa.Column("heartbeat_at", sa.BigInteger),
        sa.Column("progress", sa.JSON),
        sa.Column("model_version", sa.Text),
        sa.Column("activated", sa.Boolean, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("metrics", sa.JSON),
    )
    op.create_table(
        "workers",
        sa.Column("worker_id", Id, primary_key=True),
        sa.Column("seen_at", sa.BigInteger, nullable=False),
    )


def _create_keys() -> None:
    op.create_table(
        "api_keys",
        sa.Column("key_id", Id, primary_key=True),
        sa.Column("digest", Id, nullable=False, unique=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("groups", sa.JSON),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("revoked_at", sa.BigInteger),
    )
