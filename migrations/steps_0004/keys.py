"""Who made each key, from the audit trail. A key whose courses were all deleted is revoked."""

import time

import sqlalchemy as sa
from alembic import op

_keys = sa.table(
    "api_keys", *map(sa.column, ("key_id", "made_by", "revoked_at")), sa.column("courses", sa.JSON)
)
_trail = sa.table(
    "audit_trail", *map(sa.column, ("at", "actor", "action")), sa.column("details", sa.JSON)
)


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("made_by", sa.Text))
    op.create_index("ix_api_keys_made_by", "api_keys", ["made_by"])
    run, now = op.get_bind().execute, time.time_ns() // 1000

    def change(key_id: str, **values: object) -> None:
        run(_keys.update().where(_keys.c.key_id == key_id).values(values))

    for entry in run(_trail.select().where(_trail.c.action == "key_created")).all():
        change(entry.details["key_id"], made_by=entry.actor)
    for key in run(_keys.select().where(_keys.c.revoked_at.is_(None))).all():
        if key.courses == []:
            change(key.key_id, revoked_at=now)
            entry_of = {"action": "key_revoked", "details": {"key_id": key.key_id}}
            run(_trail.insert().values(at=now, actor="upgrade", **entry_of))
