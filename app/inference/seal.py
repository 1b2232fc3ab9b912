"""A cached state names the log and the model that it came from, and counts for no other."""

from enum import IntEnum
from struct import Struct
from typing import NamedTuple
from zlib import crc32

from app.answers.head import START, Head, Position

_CHECKSUM_BYTES = 4
_HEADER = Struct("<6q")  # token, interactions, lineage, and the position


class CachedState(NamedTuple):
    state: bytes
    head: Head  # of the log that it covers
    # Of that log's last answer, if none of the others arrived later. Otherwise `START`: a restore
    # might have lost such a late answer and kept the last.
    end: Position

    def is_at(self, head: Head) -> bool:
        return self.head.token == head.token

    def may_precede(self, head: Head) -> bool:
        """Only the log can confirm it, by the same answer at `end` and as many before it."""
        shorter = self.head.interactions < head.interactions
        return self.head.lineage == head.lineage and shorter and self.end != START


class Kind(IntEnum):
    MODEL = 0
    MASTERY = 1


def cache_key(surrogate: int, kind: Kind) -> int:
    return kind << 64 | surrogate


def cache_keys(surrogate: int) -> list[int]:
    return [cache_key(surrogate, kind) for kind in Kind]


def seal(cached: CachedState, version: str) -> bytes:
    state, head, end = cached
    body = _label(version) + _HEADER.pack(head.token, head.interactions, head.lineage, *end) + state
    return crc32(body).to_bytes(_CHECKSUM_BYTES) + body


def unseal(value: bytes | None, surrogate: int, version: str) -> CachedState | None:
    """None unless `value` is whole and belongs to this model."""
    label = _label(version)
    if value is None or not value.startswith(label, _CHECKSUM_BYTES):
        return None
    if crc32(memoryview(value)[_CHECKSUM_BYTES:]) != int.from_bytes(value[:_CHECKSUM_BYTES]):
        return None
    start = _CHECKSUM_BYTES + len(label)
    token, interactions, lineage, *end = _HEADER.unpack_from(value, start)
    head = Head(surrogate, token, interactions, lineage)
    return CachedState(value[start + _HEADER.size :], head, Position(*end))


def _label(version: str) -> bytes:
    """The number is that of this layout, which replicas of other releases then leave alone."""
    return f"2:{version}\0".encode()
