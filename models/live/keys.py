"""Question ids and skill tags as numbers. Stored estimates and cached states both hold them."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from models.interface import Interaction, Question
from models.spelling import canonical

Keys = NDArray[np.uint64]

MAX_TAGS = 3
UNUSED_TAG = 0xFFFF


@lru_cache(maxsize=2**16)
def question_key(question_id: str | None) -> int:
    """Never 0, which pads a window. No answer has the key of a question without an id."""
    return 1 if question_id is None else _hash(question_id) | 2


@lru_cache(maxsize=2**14)
def tags_key(skills: tuple[str, ...]) -> int:
    """Up to `MAX_TAGS` skills as 16 bits each, whatever their order. 0 stands for no skill."""
    tags = sorted({_hash(canonical(skill)) % (UNUSED_TAG - 1) + 1 for skill in skills})[:MAX_TAGS]
    return sum(tag << 16 * place for place, tag in enumerate(tags))


def keys_of(items: Sequence[Question | Interaction]) -> tuple[Keys, Keys]:
    """Each item's `question_key` and `tags_key`."""
    return (
        np.fromiter(map(question_key, map(itemgetter(0), items)), np.uint64, len(items)),
        np.fromiter(map(tags_key, map(itemgetter(1), items)), np.uint64, len(items)),
    )


def split_tags(tags: Keys) -> NDArray[np.uint16]:
    """(N,) keys as (K, N) skills, padded with 0. K is the most that any has, and at least 1."""
    most = max(1, -(-int(tags.max(initial=0)).bit_length() // 16))
    return np.ascontiguousarray(tags, "<u8").view("<u2").reshape(-1, 4).T[:most].copy()


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())
