"""Names that a platform wrote and that are too long to be ids."""

from hashlib import blake2b

from models.spelling import MAX_ID_LENGTH


def fingerprint(text: str) -> str:
    """This is stored in ids, so it must never change."""
    return blake2b(text.encode(), digest_size=6).hexdigest()


def shortened(name: str, length: int = MAX_ID_LENGTH) -> str:
    if len(name) <= length:
        return name
    end = f"...{fingerprint(name)}"
    return name[: length - len(end)] + end
