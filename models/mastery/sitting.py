"""A learner's latest sitting: their answers since the last long pause."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from struct import Struct

from models.mastery.attempt import Attempt, key_of

PAUSE = 4 * 3600.0

_HEADER = Struct("<dI")
_OF_A_SKILL = 1  # marks its key, so that a skill and a question may share a name


@dataclass(frozen=True)
class Sitting:
    ended: float = 0.0  # the time of its last answer
    answers: int = 0
    _packed: bytes = b""  # the keys of its questions and skills, and then the count of each

    def of_question(self, question_id: str) -> int:
        return self._counts.get(key_of(question_id), 0)

    def of_skill(self, skill: str) -> int:
        return self._counts.get(key_of(skill) | _OF_A_SKILL, 0)

    def at(self, time: float) -> "Sitting":
        """The sitting that an answer at that time would join."""
        return self if time < self.ended + PAUSE else Sitting()

    def after(
        self, attempts: Sequence[Attempt], skills_of: Callable[[str], Iterable[str]]
    ) -> "Sitting":
        before, first, ended = self, 0, self.ended
        for place, attempt in enumerate(attempts):
            if attempt.time >= ended + PAUSE:
                before, first = Sitting(), place
            ended = max(ended, attempt.time)
        counts = dict(before._counts)
        for name, times in Counter(each.question_id for each in attempts[first:]).items():
            for key in (key_of(name), *(key_of(skill) | _OF_A_SKILL for skill in skills_of(name))):
                counts[key] = counts.get(key, 0) + times
        packed = array("Q", counts).tobytes() + array("I", counts.values()).tobytes()
        return Sitting(ended, before.answers + len(attempts) - first, packed)

    def __bytes__(self) -> bytes:
        return _HEADER.pack(self.ended, self.answers) + self._packed

    @classmethod
    def from_bytes(cls, content: bytes) -> "Sitting":
        ended, answers = _HEADER.unpack_from(content)
        return cls(ended, answers, content[_HEADER.size :])

    @cached_property
    def _counts(self) -> dict[int, int]:
        split = len(self._packed) * 2 // 3
        keys, counts = array("Q", self._packed[:split]), array("I", self._packed[split:])
        return dict(zip(keys, counts, strict=True))
