"""A cached state names the log and the model that it came from, and counts for no other."""

from zlib import crc32

_CHECKSUM = 4


def seal(state: bytes, token: int, version: str) -> bytes:
    body = _label(token, version) + state
    return crc32(body).to_bytes(_CHECKSUM) + body


def unseal(value: bytes | None, token: int, version: str) -> bytes | None:
    """The state, if `value` is whole and belongs to this token and this model."""
    label = _label(token, version)
    if value is None or not value.startswith(label, _CHECKSUM):
        return None
    if crc32(value[_CHECKSUM:]) != int.from_bytes(value[:_CHECKSUM]):
        return None
    return value[_CHECKSUM + len(label) :]


def _label(token: int, version: str) -> bytes:
    return token.to_bytes(8) + version.encode() + b"\0"
