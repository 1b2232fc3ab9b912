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

    @property
    def credit(self) -> float:
        """From 0 to 1: halfway between the result and any score, and less after hints."""
        credit = self.correct if self.score is None else (self.correct + self.score) / 2
        return credit / (1 + self.hints) if self.hints else credit


def counted_under(tags: tuple[str, ...]) -> tuple[str, ...]:
    """The skills that a question with these tags counts for."""
    return tags or (UNTAGGED,)


@lru_cache(maxsize=2**16)
def key_of(question_id: str) -> int:
    """A hash that is never 0, and leaves its lowest two bits free for marks."""
    digest = blake2b(question_id.encode(), digest_size=KEY.itemsize).digest()
    return int.from_bytes(digest) & ~3 | 4
