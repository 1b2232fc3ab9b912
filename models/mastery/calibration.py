"""What mastery knows of a course: how hard its questions and skills are, and how learners move."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from models.mastery.attempt import KEY, UNTAGGED, key_of

# `guess` is the chance of a lucky guess.
QUESTION = np.dtype([("difficulty", "<f4"), ("guess", "<f4")])


class Typical(NamedTuple):
    """A skill's questions: the mean and variance of their difficulty."""

    difficulty: float = 0.0
    spread: float = 0.0


@dataclass(frozen=True, eq=False)
class Calibration:
    """Difficulties are logits of a newcomer's failure. `Calibration()` suits an empty course."""

    course: Typical = field(default_factory=Typical)  # stands in for a skill that is not listed
    skills: Mapping[str, Typical] = field(default_factory=dict)
    keys: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, KEY))  # sorted
    questions: NDArray[np.void] = field(default_factory=lambda: np.empty(0, QUESTION))  # by key

    def typical(self, skill: str) -> Typical:
        return self.skills.get(skill, self.course)

    def difficulty(self, question_id: str, skills: Sequence[str]) -> float:
        """A question that is newer than the calibration counts as typical of its `skills`."""
        key = key_of(question_id)
        place = self.keys.searchsorted(np.uint64(key))
        if place < len(self.keys) and self.keys[place] == key:
            return float(self.questions["difficulty"][place])
        return fmean(self.typical(name).difficulty for name in skills or (UNTAGGED,))

    def __bytes__(self) -> bytes:
        head = orjson.dumps([self.course, self.skills], default=tuple)
        return b"".join((head, b"\n", self.keys.tobytes(), self.questions.tobytes()))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        head, _, rest = content.partition(b"\n")
        course, skills = orjson.loads(head)
        keys = np.frombuffer(rest, KEY, len(rest) // (KEY.itemsize + QUESTION.itemsize))
        questions = np.frombuffer(rest, QUESTION, offset=keys.nbytes)
        return cls(
            Typical(*course), {s: Typical(*own) for s, own in skills.items()}, keys, questions
        )
