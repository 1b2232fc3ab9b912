"""The id of a timed xAPI statement that came without one. It is stored, so it must never change.

It is a UUID of version 8, the one for an application's own scheme: a fixed marker, a hash of the
response, and a hash of all that the statement says.
"""

import re
from hashlib import blake2b

import orjson

_MARKER = "6b74"
_DERIVED = re.compile(_MARKER + "[0-9a-f]{4}-[0-9a-f]{4}-8[0-9a-f]{3}-8[0-9a-f]{3}-[0-9a-f]{12}")


def derived_id(facts: object, response: str | None) -> str:
    start, rest = _MARKER + _hash(response)[:4], _hash((facts, response))
    return f"{start}-{rest[:4]}-8{rest[4:7]}-8{rest[7:10]}-{rest[10:]}"


def is_derived(event_id: str) -> bool:
    return _DERIVED.fullmatch(event_id) is not None


def may_be_one(derived: str, other: str) -> bool:
    """Whether two answers that agree in learner, question, time and result can be one statement.

    Only different responses tell them apart, and only a derived id holds its response.
    """
    return not is_derived(other) or derived.partition("-")[0] == other.partition("-")[0]


def _hash(value: object) -> str:
    return blake2b(orjson.dumps(value), digest_size=11).hexdigest()
