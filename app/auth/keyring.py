"""Checking keys, sessions and tokens, and the admin key of a first start."""

import hmac
from datetime import UTC, datetime, timedelta
from pathlib import Path

from app.auth.grant import Grant
from app.auth.roles import Role
from app.courses.recent import Recent
from app.errors import ForbiddenError, UnauthenticatedError
from app.settings import Settings
from app.storage.connection.course import CourseDatabase
from app.storage.connection.database import Database
from app.storage.control import audit, keys, sessions

GENERATED_NAME = "admin.key"
_CONFIGURED_ADMIN = Grant(Role.ADMIN, key_id="KTSERVE_ADMIN_KEY")


class Keyring:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        admin_key = settings.admin_key
        self._admin = keys.digest(admin_key.get_secret_value()) if admin_key else None
        self._keys_are_off = not settings.auth
        # Apart, so that a crowd of learners delays no key.
        self._keys, self._sessions = Recent(self._find_key), Recent(self._find_session)

    async def grant_of(self, key: str | None) -> Grant:
        expires = key and key.startswith(sessions.PREFIX)
        if self._keys_are_off and not expires:
            return Grant(Role.ADMIN)
        if not key:
            detail = "Send a key in the header Authorization: Bearer KEY."
            raise UnauthenticatedError("missing_key", detail, "Authorization")
        digest = keys.digest(key.strip())
        if self._admin and hmac.compare_digest(digest, self._admin):
            return _CONFIGURED_ADMIN
        if expires:
            grant = await self._sessions.get(digest)
            if grant and grant.expires_at and datetime.now(UTC) < grant.expires_at:
                return grant
            detail = "The session or token has expired, or was ended."
            raise UnauthenticatedError("invalid_token", detail, "Authorization")
        if grant := await self._keys.get(digest):
            return grant
        raise UnauthenticatedError("invalid_key", "The key is unknown or revoked.", "Authorization")

    def open_session(self, key: Grant) -> sessions.Issued:
        """It may do whatever the key may at the time."""
        _check_is_key(key)
        rights = sessions.Rights(key.role, key_id=key.key_id)
        lifetime = sessions.SESSION_LIFETIME
        return self._database.write(sessions.add, rights, lifetime, seal=self._seal(key))

    def redeem(self, ticket: str) -> sessions.Issued | None:
        """It looks first, so that a guess takes no lock."""
        known = self._database.read(sessions.is_ticket, ticket)
        return self._database.write(sessions.redeem, ticket) if known else None

    def make_token(
        self, key: Grant, course: CourseDatabase, learner_id: str, role: Role, lifetime: timedelta
    ) -> sessions.Issued:
        _check_is_key(key)
        key.check_role(role)
        rights = sessions.Rights(role, course.course.number, None, learner_id, key.key_id)
        seal = self._seal(key)
        return course.write(lambda held: sessions.add(held.shared, rights, lifetime, seal=seal))

    def sweep(self) -> bool:
        """Removes expired sessions and tokens. Gives whether there were any."""
        if expired := self._database.read(sessions.expired):
            self._database.write(sessions.end, expired)
        return bool(expired)

    def _seal(self, key: Grant) -> str | None:
        """KTSERVE_ADMIN_KEY has no row that could be revoked, so what it opens is sealed by it."""
        return self._admin if key is _CONFIGURED_ADMIN else None

    def _is_replaced(self, key_name: str | None) -> bool:
        """A configured admin key takes the place of a generated one."""
        return bool(self._admin) and key_name == GENERATED_NAME

    def _find_key(self, digest: str) -> Grant | None:
        found = self._database.read(keys.find, digest)
        if found is None or self._is_replaced(found.name):
            return None
        return Grant(Role(found.role), found.groups, found.key_id, found.courses)

    def _find_session(self, digest: str) -> Grant | None:
        found = self._database.read(sessions.find, digest, self._admin)
        if found is None or self._is_replaced(found.key_name):
            return None
        if not (found.key_id or found.registration_id or self._keys_are_off):
            return None  # It was made while anyone could.
        limits = {name: getattr(found, name) for name in Grant._fields if name != "role"}
        return Grant(Role(found.role), **limits)


def _check_is_key(grant: Grant) -> None:
    """Or else a session could prolong itself."""
    if grant.expires_at:
        detail = "Only a key can make a session or a token."
        raise ForbiddenError("key_required", detail, "Authorization")


def ensure_admin_key(database: Database, settings: Settings) -> Path:
    """Make the admin key's file if it is missing, and see that the database knows the key."""
    path = settings.data_path(GENERATED_NAME)
    path.touch(mode=0o600)
    if not (key := path.read_text().strip()):
        key = keys.generate()
        path.write_text(key + "\n")
    database.write(keys.add, key, Role.ADMIN, GENERATED_NAME, by=audit.FIRST_START)
    return path
