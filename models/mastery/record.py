"""All that mastery needs of a learner's log."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from struct import Struct
from typing import Protocol, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from models.mastery.attempt import KEY, UNTAGGED, Attempt, key_of
from models.mastery.belief import Level, Observation
from models.mastery.calibration import Calibration, Typical
from models.mastery.sitting import Sitting
from models.mastery.skill import (
    LAYOUT,
    Question,
    SkillMastery,
    SkillState,
    Terms,
    read_unpractised,
    terms_of,
)

# Raise it with any change to the layout or the arithmetic, so that cached records are rebuilt.
FORMAT = 7
RECENT = 32
_MANY = 8  # From this many skills, arrays are faster than floats.

# The level; the terms; answers, questions, skills and recent answers; the bytes of the sitting.
_HEADER = Struct("<2dq4IQ")
# The lowest bits of a stored key, which become the `Question` fields of these names.
_SOLVED, _KNOWN = 1, 2
_MARKS = _SOLVED | _KNOWN

# It is shown each answer for each of its skills, with the skill's state before the answer.
Watcher = Callable[[str, SkillState, Observation], None]


class Syllabus(Protocol):
    """It is hashable and never changes, so what it has said can be remembered."""

    @property
    def retention(self) -> float:
        """A skill is due for review when the chance of recalling it has fallen to this."""

    def skills_of(self, question_id: str) -> tuple[str, ...]: ...

    def threshold(self, skill: str) -> float | None: ...

    def size_of(self, skill: str) -> int:
        """How many questions it has in use."""


@dataclass(frozen=True, eq=False)
class MasteryRecord:
    """It holds for the tags under which it was advanced, and for its calibration."""

    calibration: Calibration
    level: Level
    _terms: int  # a hash of those that it was advanced under
    answers: int
    recent: tuple[str, ...]  # the questions of the last `RECENT` answers, in order
    _keys: NDArray[np.uint64]  # of the questions that were answered, sorted
    _rows: dict[str, int]  # each practised skill's place in `_states`
    _states: bytes
    sitting: Sitting

    @classmethod
    def empty(cls, calibration: Calibration) -> Self:
        return cls(calibration, Level(), hash(()), 0, (), np.empty(0, KEY), {}, b"", Sitting())

    @property
    def practised(self) -> Collection[str]:
        return self._rows.keys()

    def holds_for(self, syllabus: Syllabus) -> bool:
        """False once a practised skill has another threshold, or needs more or fewer questions."""
        return self._terms == _hash_of_terms(self._rows, syllabus)

    def skill(self, name: str, syllabus: Syllabus, at: float | None = None) -> SkillMastery:
        """Without `at`, it is as the skill's last answer left it."""
        constants, typical = self.calibration.constants, self.calibration.typical(name)
        state, terms = self._state(name, self.level), _terms(name, syllabus)
        return state.read(name, constants, typical, terms, syllabus.retention, at)

    def skills(
        self, names: Iterable[str], syllabus: Syllabus, at: float | None = None
    ) -> list[SkillMastery]:
        names = list(names)
        others = [name for name in names if name not in self._rows]
        if len(others) < _MANY:
            return [self.skill(name, syllabus, at) for name in names]
        rest = read_unpractised(
            others, self.calibration, self.level, map(syllabus.threshold, others)
        )
        return [self.skill(n, syllabus, at) if n in self._rows else next(rest) for n in names]

    def state(self, name: str) -> SkillState | None:
        """Of a practised skill, as its last answer left it."""
        return self._state(name, self.level) if name in self._rows else None

    def answered(self, question_ids: Sequence[str]) -> NDArray[np.bool_]:
        """For each question, whether the learner has ever answered it."""
        keys = np.fromiter(map(key_of, question_ids), KEY, len(question_ids))
        ends = self._keys.searchsorted(keys | np.uint64(_MARKS), "right")
        return ends > self._keys.searchsorted(keys)

    def after(
        self, attempts: Sequence[Attempt], syllabus: Syllabus, watcher: Watcher | None = None
    ) -> "MasteryRecord":
        """Advancing by a log in pieces gives the very same record as advancing by it whole."""
        if not attempts:
            return self
        keys, asked = array("Q", self._keys.tobytes()), dict[str, Question]()
        constants, level = self.calibration.constants, self.level
        states: dict[str, tuple[SkillState, Typical, Terms]] = {}
        for count, attempt in enumerate(attempts, self.answers + 1):
            if (question := asked.get(attempt.question_id)) is None:
                question = self._question(attempt.question_id, keys, syllabus)
                asked[attempt.question_id] = question
            before, solves = level, False
            if question.new:
                level = level.given(attempt.credit, question.difficulty, question.guess)
            for name in question.skills:
                if name not in states:
                    typical = self.calibration.typical(name)
                    states[name] = self._state(name, before), typical, _terms(name, syllabus)
                state, typical, terms = states[name]
                seen = state.observe(attempt, question, before, typical, terms)
                if watcher:
                    watcher(name, state, seen)
                solves |= state.add(attempt.time, question, seen, constants, terms)
                state.level, state.last_answer = level.mean, count
            question.new, question.solved = False, solves or question.solved
            question.known = solves or (question.known and attempt.correct)

        for question in asked.values():
            marked = question.key | _SOLVED * question.solved | _KNOWN * question.known
            place = bisect_left(keys, question.key, 0, len(self._keys))
            if place < len(self._keys) and keys[place] & ~_MARKS == question.key:
                keys[place] = marked
            else:
                keys.append(marked)
        merged = np.frombuffer(keys, KEY)
        merged.sort(kind="stable")  # which is quick where most is in order
        rows, packed = dict(self._rows), bytearray(self._states)
        for name, (state, _, _) in states.items():
            start = rows.setdefault(name, len(rows)) * LAYOUT.size
            packed[start : start + LAYOUT.size] = bytes(state)
        recent = (*self.recent, *(a.question_id for a in attempts[-RECENT:]))[-RECENT:]
        answers, hashed = self.answers + len(attempts), _hash_of_terms(rows, syllabus)
        sitting = self.sitting.after(attempts, lambda name: asked[name].skills)
        return MasteryRecord(
            self.calibration, level, hashed, answers, recent, merged, rows, bytes(packed), sitting
        )

    def __bytes__(self) -> bytes:
        counts = (self.answers, len(self._keys), len(self._rows), len(self.recent))
        names = "\0".join((*self._rows, *self.recent)).encode()
        sitting = bytes(self.sitting)
        header = _HEADER.pack(*self.level, self._terms, *counts, len(sitting))
        return b"".join((header, self._keys.data, self._states, sitting, names))

    @classmethod
    def from_bytes(cls, content: bytes, calibration: Calibration) -> Self:
        """`calibration` is the one that it was advanced under."""
        header = _HEADER.unpack_from(content)
        mean, variance, terms, answers, questions, skills, recent, of_sitting = header
        keys = np.frombuffer(content, KEY, questions, _HEADER.size)
        start = _HEADER.size + keys.nbytes
        end = start + skills * LAYOUT.size
        names = content[end + of_sitting :].decode().split("\0")
        rows = dict(zip(names, range(skills), strict=False))
        latest = tuple(names[skills : skills + recent])
        return cls(
            calibration,
            Level(mean, variance),
            terms,
            answers,
            latest,
            keys,
            rows,
            content[start:end],
            Sitting.from_bytes(content[end : end + of_sitting]),
        )

    def _state(self, name: str, level: Level) -> SkillState:
        if (row := self._rows.get(name)) is None:
            return SkillState.unpractised(
                self.calibration.constants, level, self.calibration.typical(name)
            )
        return SkillState.unpack(self._states, row)

    def _question(self, question_id: str, keys: "array[int]", syllabus: Syllabus) -> Question:
        key, skills = key_of(question_id), syllabus.skills_of(question_id) or (UNTAGGED,)
        place = bisect_left(keys, key)
        stored = keys[place] if place < len(keys) and keys[place] & ~_MARKS == key else 0
        difficulty, guess = self.calibration.question(key, skills)
        solved, known = stored & _SOLVED > 0, stored & _KNOWN > 0
        return Question(key, skills, difficulty, guess, not stored, solved, known)


def _terms(skill: str, syllabus: Syllabus) -> Terms:
    return terms_of(syllabus.threshold(skill), syllabus.size_of(skill))


# Every read checks all of a learner's skills, which may be thousands.
_checked_terms = WeakKeyDictionary[Syllabus, dict[str, Terms]]()


def _hash_of_terms(skills: Collection[str], syllabus: Syllabus) -> int:
    """Numbers hash alike in every process."""
    known = _checked_terms.setdefault(syllabus, {})
    for name in filterfalse(known.__contains__, skills):
        known[name] = _terms(name, syllabus)
    return hash(tuple(map(known.__getitem__, skills)))
