"""A log as the numbers that a network trains on."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from models.vocabulary import Indices


@dataclass(frozen=True)
class Sequences:
    """Learners' answers, end to end. An answer points to an item, so tags are stored once."""

    starts: Indices  # (learners + 1,) where each learner's answers start, then where all end
    items: NDArray[np.uint32]  # (answers,)
    correct: NDArray[np.bool_]  # (answers,)
    times: NDArray[np.float64]  # (answers,) epoch seconds, or NaN
    item_question: Indices  # (items,)
    item_skills: Indices  # (items, K)

    def __len__(self) -> int:
        return len(self.items)

    def learners(self) -> Iterator[slice]:
        return (slice(start, end) for start, end in pairwise(self.starts.tolist()))
