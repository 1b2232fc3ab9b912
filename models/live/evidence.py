"""What answers have to teach, gathered where they were recorded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.interface import Interaction
from models.live.estimates import Estimates
from models.live.features import Reading
from models.live.model import MAX_WINDOWS, Live, Scored, steps
from models.live.state import Parts, Walk
from models.live.table import Rows
from models.live.weights import FEATURES

# A learner's further attempts at a question teach nothing.
MAX_ATTEMPTS = 32
NO_CASE = -1

_ROW = np.dtype(
    [
        ("question", "<u8"),
        ("tags", "<u8"),
        ("correct", "<f4"),
        ("ability", "<f4"),
        ("ability_variance", "<f4"),
        ("easiness_variance", "<f4"),
        ("last_surprise", "<f4"),
        ("earlier", "<u2"),
        ("attempt", "u1"),
        ("case", "i2"),  # Whose weights it teaches, or NO_CASE.
        ("features", "<f4", (FEATURES,)),
    ]
)


@dataclass(frozen=True)
class Evidence:
    """About 250 bytes an answer, naming no learner. `model` is the base model's version."""

    model: str
    rows: Rows

    @classmethod
    def of(cls, model: str, answers: Rows, reading: Reading) -> Self:
        rows = np.empty(len(answers), _ROW)
        for name in ("question", "tags", "correct"):
            rows[name] = answers[name]
        for name in set(Reading._fields).intersection(_ROW.names or ()):
            rows[name] = getattr(reading, name)
        rows["features"] = reading.features()
        return cls(model, rows[reading.earlier < MAX_ATTEMPTS])

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, later: "Evidence") -> "Evidence":
        return Evidence(later.model, np.concatenate([self.rows_for(later.model), later.rows]))

    def rows_for(self, model: str) -> Rows:
        """Answers that were read over another base model teach the terms, and not the blend."""
        if model == self.model:
            return self.rows
        rows = self.rows.copy()
        rows["case"] = NO_CASE
        return rows


def observe(
    live: Live, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
) -> Evidence:
    """From each learner's state before some new answers."""
    return observe_walks(live, list(map(Walk, map(Parts.of, states), histories)))


def observe_walks(live: Live, walks: Sequence[Walk]) -> Evidence:
    """From what `Live.walk` gave, without taking its steps again."""
    version = live.base.version
    estimates = live.estimates or Estimates.empty(version)
    scored = Scored(live.base, walks)
    parts = [
        Evidence.of(version, scored.answers[some], scored.read(estimates, some)).rows
        for some in steps(np.arange(len(scored.answers)), MAX_WINDOWS)
    ]
    return Evidence(version, np.concatenate([np.empty(0, _ROW), *parts]))
