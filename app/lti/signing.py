"""The one key with which all replicas sign what they ask of an LMS."""

from functools import lru_cache
from typing import Any

from joserfc import jwt
from joserfc.jwk import KeySet, KeySetSerialization, RSAKey

from app.storage.connection.database import Database
from app.storage.control import lti

ALGORITHM = "RS256"


def sign(database: Database, claims: dict[str, Any]) -> str:
    key = _key(database)
    return jwt.encode({"alg": ALGORITHM, "kid": key.kid}, claims, key)


def public_keys(database: Database) -> KeySetSerialization:
    return KeySet([_key(database)]).as_dict(private=False)


def _key(database: Database) -> RSAKey:
    """It is made when it is first needed."""
    if (pem := database.read(lti.private_key)) is None:
        made = RSAKey.generate_key(2048).as_pem(private=True).decode()
        pem = database.write(lti.keep_private_key, made)
    return _parsed(pem)


@lru_cache(maxsize=1)
def _parsed(pem: str) -> RSAKey:
    """Checking a private key takes far longer than signing with it."""
    key = RSAKey.import_key(pem, {"use": "sig", "alg": ALGORITHM})
    key.ensure_kid()
    return key
