"""All that mastery needs of a learner's log."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse
from struct import Struct
from typing import Any, Protocol, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from models.mastery.attempt import KEY, UNTAGGED, Attempt, key_of
from models.mastery.belief import Level, Observation
from models.mastery.calibration import Calibration, Typical
from models.mastery.skill import (
    LAYOUT,
    Answer,
    SkillMastery,
    SkillState,
    Terms,
    terms_of,
)

# Raise it with any change to the layout or the arithmetic, so that cached records are rebuilt.
FORMAT = 3
RECENT = 32

_HEADER = Struct("<2dq4I")  # the level; the terms; answers, questions, skills and recent answers
# The lowest bits of a stored key, which become the `Answer` fields of these names.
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

    @classmethod
    def empty(cls, calibration: Calibration) -> Self:
        return cls(calibration, Level(), hash(()), 0, (), np.empty(0, KEY), {}, b"")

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
        constants, typical_of = self.calibration.constants, self.calibration.typical

        @cache
        def unpractised(typical: Typical, terms: Terms) -> tuple[Any, ...]:
            state = SkillState.unpractised(constants, self.level, typical)
            return state.read("", constants, typical, terms, syllabus.retention, at)[1:]

        return [
            self.skill(name, syllabus, at)
            if name in self._rows
            else SkillMastery(name, *unpractised(typical_of(name), _terms(name, syllabus)))
            for name in names
        ]

    def answered(self, question_ids: Sequence[str]) -> NDArray[np.bool_]:
        """For each question, whether the learner has ever answered it."""
        keys = np.fromiter(map(key_of, question_ids), KEY, len(question_ids))
        return self._find(keys)[1]

    def after(
        self, attempts: Sequence[Attempt], syllabus: Syllabus, watcher: Watcher | None = None
    ) -> "MasteryRecord":
        """Advancing by a log in pieces gives the very same record as advancing by it whole."""
        if not attempts:
            return self
        keys = [key_of(attempt.question_id) for attempt in attempts]
        asked = np.array(sorted(set(keys)), KEY)
        places, found = self._find(asked)
        marks = {key & ~_MARKS: key & _MARKS for key in self._keys[places[found]].tolist()}
        calibration, level, states = self.calibration, self.level, dict[str, SkillState]()
        for count, (attempt, key) in enumerate(zip(attempts, keys, strict=True), self.answers + 1):
            names = syllabus.skills_of(attempt.question_id) or (UNTAGGED,)
            difficulty, guess = calibration.question(key, names)
            new, mark, credit = key not in marks, marks.get(key, 0), attempt.credit
            solved, known = mark & _SOLVED > 0, mark & _KNOWN > 0
            answer = Answer(attempt, key, credit, difficulty, guess, new, solved, known)
            before = level
            if new:
                level = level.given(credit, difficulty, guess)
            for name in names:
                state = states[name] = states.get(name) or self._state(name, before)
                terms = _terms(name, syllabus)
                seen = state.observe(answer, before, calibration.typical(name), terms)
                if watcher:
                    watcher(name, state, seen)
                if state.add(answer, seen, calibration.constants, terms):
                    mark = _MARKS
                state.level, state.last_answer = level.mean, count
            marks[key] = mark if attempt.correct else mark & ~_KNOWN

        marked = np.array([key | marks[key] for key in asked.tolist()], KEY)
        merged = np.concatenate([self._keys, marked[~found]])
        merged.sort(kind="stable")  # which is quick on two sorted runs
        merged[merged.searchsorted(asked)] = marked
        rows, packed = dict(self._rows), bytearray(self._states)
        for name, state in states.items():
            start = rows.setdefault(name, len(rows)) * LAYOUT.size
            packed[start : start + LAYOUT.size] = bytes(state)
        recent = (*self.recent, *(a.question_id for a in attempts[-RECENT:]))[-RECENT:]
        answers, hashed = self.answers + len(attempts), _hash_of_terms(rows, syllabus)
        return MasteryRecord(
            self.calibration, level, hashed, answers, recent, merged, rows, bytes(packed)
        )

    def __bytes__(self) -> bytes:
        counts = (self.answers, len(self._keys), len(self._rows), len(self.recent))
        names = "\0".join((*self._rows, *self.recent)).encode()
        header = _HEADER.pack(*self.level, self._terms, *counts)
        return b"".join((header, self._keys.data, self._states, names))

    @classmethod
    def from_bytes(cls, content: bytes, calibration: Calibration) -> Self:
        """`calibration` is the one that it was advanced under."""
        mean, variance, terms, answers, questions, skills, recent = _HEADER.unpack_from(content)
        keys = np.frombuffer(content, KEY, questions, _HEADER.size)
        start = _HEADER.size + keys.nbytes
        end = start + skills * LAYOUT.size
        names = content[end:].decode().split("\0")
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
        )

    def _state(self, name: str, level: Level) -> SkillState:
        if (row := self._rows.get(name)) is None:
            return SkillState.unpractised(
                self.calibration.constants, level, self.calibration.typical(name)
            )
        return SkillState.unpack(self._states, row)

    def _find(self, keys: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Where each key is or would go, and whether it is there."""
        places = self._keys.searchsorted(keys)
        return places, self._keys.searchsorted(keys | np.uint64(_MARKS), "right") > places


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
