"""The head of a learner's log, which each write updates and a cached state must match."""

from dataclasses import dataclass
from typing import NamedTuple

from app.answers.randomness import random_bits


class Position(NamedTuple):
    """An answer's place in its learner's log.

    After a restore another answer may have that place, and `received_at` tells the two apart.
    """

    order_key: int
    arrival: int
    received_at: int


START = Position(-(2**63), 0, 0)


class Head(NamedTuple):
    """Identifies one version of a learner's log."""

    surrogate: int
    token: int
    interactions: int
    lineage: int


@dataclass(slots=True)
class LearnerRow:
    """A mutable copy of a row of `learners`, which a write updates and then saves."""

    surrogate: int
    learner_id: str
    token: int
    interactions: int
    arrivals: int
    last_order_key: int
    last_received_at: int
    lineage: int

    def head(self) -> Head:
        return Head(self.surrogate, self.token, self.interactions, self.lineage)

    def renew_token(self) -> None:
        self.token = random_bits(63)

    def changing(self) -> tuple[int, ...]:
        """The surrogate, and the columns that a write changes."""
        counts = (self.interactions, self.arrivals, self.last_order_key, self.last_received_at)
        return (self.surrogate, self.token, *counts, self.lineage)
