"""Checking API keys, and the admin key of a first start."""

import hmac
import time
from pathlib import Path

from anyio import to_thread

from app.roles import Role
from app.settings import Settings
from app.storage import keys
from app.storage.database import Database

# A key that was found good is trusted for this long. Revoking waits as long before it returns.
TRUST_SECONDS = 1.0


class Keyring:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._admin = settings.admin_key and keys.digest(settings.admin_key.get_secret_value())
        # Holds good keys only, so that guessing cannot make it grow.
        self._trusted: dict[str, tuple[Role, float]] = {}

    async def role_of(self, key: str) -> Role | None:
        digest = keys.digest(key)
        if self._admin and hmac.compare_digest(digest, self._admin):
            return Role.ADMIN
        now = time.monotonic()
        trusted, until = self._trusted.get(digest, (None, now))
        if now < until:
            return trusted
        role = await to_thread.run_sync(self._database.read, keys.role_of, digest)
        if role is not None:
            self._trusted[digest] = (role, now + TRUST_SECONDS)
        return role


def revoke(database: Database, key_or_id: str) -> None:
    """Once this returns, no replica accepts the key."""
    database.write(keys.revoke, key_or_id)
    time.sleep(TRUST_SECONDS)


def ensure_admin_key(database: Database, settings: Settings) -> Path:
    """Make the admin key's file if it is missing, and see that the database knows the key."""
    path = settings.data_path("admin.key")
    path.touch(mode=0o600)
    if not (key := path.read_text().strip()):
        key = keys.generate()
        path.write_text(key + "\n")
    database.write(keys.add, key, Role.ADMIN, "admin.key")
    return path
