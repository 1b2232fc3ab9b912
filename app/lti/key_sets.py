"""The public keys of each LMS, from its registered address alone."""

import asyncio
import math
from collections import defaultdict
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from app.lti import outgoing
from app.storage.control.lti import Registration

# A key that the LMS has withdrawn is trusted for so long at most.
TRUST_SECONDS = 300.0
# Between two fetches, however many launches name keys that do not exist.
PAUSE_SECONDS = 1.0
_MAX_BYTES = 256 << 10


@dataclass
class _KeySet:
    keys: list[Any] = field(default_factory=list)
    trusted_until: float = -math.inf
    asked_at: float = -math.inf
    failure: str | None = None  # of the last fetch
    fetching: asyncio.Lock = field(default_factory=asyncio.Lock)

    def named(self, kid: object) -> list[dict[str, Any]]:
        keys = self.keys if monotonic() < self.trusted_until else []
        rsa = (key for key in keys if isinstance(key, dict) and key.get("kty") == "RSA")
        return [key for key in rsa if kid in (None, key.get("kid"))]


class KeySets:
    def __init__(self) -> None:
        self._by_url: defaultdict[str, _KeySet] = defaultdict(_KeySet)

    async def find(self, registration: Registration, kid: object) -> list[dict[str, Any]]:
        """The RSA keys with this id, as JWKs. One that is not known may be new, so it asks again.

        Launches wait for the next fetch and share it, so false ones cannot keep a new key out.
        """
        known, arrived = self._by_url[registration.keys_url], monotonic()
        if found := known.named(kid):
            return found
        async with known.fetching:
            if not known.named(kid) and known.asked_at <= arrived:
                await asyncio.sleep(max(0, known.asked_at + PAUSE_SECONDS - monotonic()))
                await _fetch(registration, known)
        if not (found := known.named(kid)) and known.failure:
            raise outgoing.LmsError(f"The LMS's keys could not be fetched. {known.failure}")
        return found


async def _fetch(registration: Registration, known: _KeySet) -> None:
    known.asked_at = monotonic()
    try:
        reply = await outgoing.call(registration, registration.keys_url, max_bytes=_MAX_BYTES)
    except outgoing.LmsError as error:
        known.failure = str(error)
        return
    if isinstance(keys := reply.json.get("keys"), list):
        known.keys, known.trusted_until, known.failure = keys, monotonic() + TRUST_SECONDS, None
    else:
        known.failure = "What is at the registered address is not a key set."
