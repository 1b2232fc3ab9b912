"""LTI registrations, the service's signing key, and the nonces of past launches."""

import sqlalchemy as sa
from alembic import op

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "lti_registrations",
        sa.Column("registration_id", Id),
        sa.Column("course", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("issuer", Id, nullable=False),
        sa.Column("client_id", Id, nullable=False),
        sa.Column("deployment_id", Id, nullable=False),
        sa.Column("login_url", sa.Text, nullable=False),
        sa.Column("keys_url", sa.Text, nullable=False),
        sa.Column("token_url", sa.Text, nullable=False),
        sa.Column("site_url", sa.Text),
        sa.Column("id_claim", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("registration_id", name="pk_lti_registrations"),
    )
    op.create_table(
        "lti_key",
        sa.Column("id", sa.Integer, autoincrement=False),
        sa.Column("pem", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_lti_key"),
    )
    op.create_table(
        "lti_nonces",
        sa.Column("nonce", Id),
        sa.Column("spent_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("nonce", name="pk_lti_nonces"),
    )
