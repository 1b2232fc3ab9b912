"""An answer as mastery reads it."""

from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

# The skill of the questions that have none.
UNTAGGED = "(untagged)"
DAY = 86_400.0
KEY = np.dtype("<u8")


class Attempt(NamedTuple):
    question_id: str
    correct: bool
    time: float  # in epoch seconds
    score: float | None = None  # from 0 to 1
    hints: int | None = None
    timed: bool = True  # or else `time` is when it was received


@lru_cache(maxsize=2**16)
def key_of(question_id: str) -> int:
    """A hash that is even, and never 0."""
    digest = blake2b(question_id.encode(), digest_size=KEY.itemsize).digest()
    return int.from_bytes(digest) & ~1 | 2
