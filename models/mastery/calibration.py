"""What mastery knows of a course: how hard its questions and skills are, and how learners move."""

from array import array
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from models.mastery.attempt import KEY, UNTAGGED, key_of
from models.mastery.belief import Constants

# `guess` is the chance of a lucky guess.
QUESTION = np.dtype([("difficulty", "<f4"), ("guess", "<f4")])


class Typical(NamedTuple):
    """A skill's questions: the mean and variance of their difficulty."""

    difficulty: float = 0.0
    spread: float = 0.5
    error: float = 0.0  # the variance of that mean, which is large where questions are few


@dataclass(frozen=True, eq=False)
class Calibration:
    """Difficulties are logits of a newcomer's failure. `Calibration()` suits an empty course."""

    constants: Constants = field(default_factory=Constants)
    course: Typical = field(default_factory=Typical)  # stands in for a skill that is not listed
    skills: Mapping[str, Typical] = field(default_factory=dict)
    keys: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, KEY))  # sorted
    questions: NDArray[np.void] = field(default_factory=lambda: np.empty(0, QUESTION))  # by key

    def typical(self, skill: str) -> Typical:
        return self.skills.get(skill, self.course)

    def difficulty(self, question_id: str, skills: Sequence[str]) -> float:
        return self.question(key_of(question_id), skills or (UNTAGGED,))[0]

    def question(self, key: int, skills: Sequence[str]) -> tuple[float, float]:
        """Its difficulty and guess. One that is newer than the calibration counts as typical."""
        keys, values = self._columns
        place = bisect_left(keys, key)
        if place < len(keys) and keys[place] == key:
            return values[2 * place], values[2 * place + 1]
        return fmean([self.typical(name).difficulty for name in skills]), 0.0

    @cached_property
    def _columns(self) -> tuple["array[int]", "array[float]"]:
        """Reading one number from these takes a fraction of the time that numpy does."""
        return array("Q", self.keys.tobytes()), array("f", self.questions.tobytes())

    def __bytes__(self) -> bytes:
        head = orjson.dumps([self.constants, self.course, self.skills], default=tuple)
        return b"".join((head, b"\n", self.keys.tobytes(), self.questions.tobytes()))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        head, _, rest = content.partition(b"\n")
        constants, course, skills = orjson.loads(head)
        keys = np.frombuffer(rest, KEY, len(rest) // (KEY.itemsize + QUESTION.itemsize))
        questions = np.frombuffer(rest, QUESTION, offset=keys.nbytes)
        typical = {name: Typical(*own) for name, own in skills.items()}
        return cls(Constants(*constants), Typical(*course), typical, keys, questions)
