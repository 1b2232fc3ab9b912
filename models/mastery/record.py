"""All that mastery needs of a learner's log."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse
from struct import Struct
from typing import Protocol, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from models.mastery.attempt import KEY, UNTAGGED, Attempt, key_of
from models.mastery.belief import Belief
from models.mastery.calibration import Calibration
from models.mastery.skill import DEFAULT_THRESHOLD, LAYOUT, SkillMastery, SkillState, Terms

# Raise it with any change to the layout or the arithmetic, so that cached records are rebuilt.
FORMAT = 2
RECENT = 32

# The learner's level is their logit on a question of no difficulty.
_NEWCOMER = Belief(0.0, 0.6)
_LEVEL_DRIFT = 0.015

_HEADER = Struct("<2dq4I")  # the level; the terms; answers, questions, skills and recent answers
_SOLVED = 1  # the lowest bit of a stored key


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
    level: Belief
    _terms: int  # a hash of those that it was advanced under
    answers: int
    recent: tuple[str, ...]  # the questions of the last `RECENT` answers, in order
    _keys: NDArray[np.uint64]  # of the questions that were answered, sorted
    _rows: dict[str, int]  # each practised skill's place in `_states`
    _states: bytes

    @classmethod
    def empty(cls, calibration: Calibration) -> Self:
        return cls(calibration, _NEWCOMER, hash(()), 0, (), np.empty(0, KEY), {}, b"")

    @property
    def practised(self) -> Collection[str]:
        return self._rows.keys()

    def holds_for(self, syllabus: Syllabus) -> bool:
        """False once a practised skill has another threshold, or passes the size of one."""
        return self._terms == _hash_of_terms(self._rows, syllabus)

    def skill(self, name: str, syllabus: Syllabus, at: float | None = None) -> SkillMastery:
        """Without `at`, it is as the skill's last answer left it."""
        return self._state(name, self.level).read(name, _terms(name, syllabus), at)

    def skills(
        self, names: Iterable[str], syllabus: Syllabus, at: float | None = None
    ) -> list[SkillMastery]:
        unpractised = SkillState.unpractised(self.level)
        alike = cache(lambda terms: unpractised.read("", terms, at)[1:])
        return [
            self.skill(name, syllabus, at)
            if name in self._rows
            else SkillMastery(name, *alike(_terms(name, syllabus)))
            for name in names
        ]

    def answered(self, question_ids: Sequence[str]) -> NDArray[np.bool_]:
        """For each question, whether the learner has ever answered it."""
        keys = np.fromiter(map(key_of, question_ids), KEY, len(question_ids))
        return self._find(keys)[1]

    def after(self, attempts: Sequence[Attempt], syllabus: Syllabus) -> "MasteryRecord":
        """Advancing by a log in pieces gives the very same record as advancing by it whole."""
        if not attempts:
            return self
        keys = [key_of(attempt.question_id) for attempt in attempts]
        asked = np.array(sorted(set(keys)), KEY)
        places, found = self._find(asked)
        marks = {key & ~_SOLVED: key & _SOLVED for key in self._keys[places[found]].tolist()}
        level, states = self.level, dict[str, SkillState]()
        for count, (attempt, key) in enumerate(zip(attempts, keys, strict=True), self.answers + 1):
            new, solved = key not in marks, bool(marks.get(key))
            before, counted = level, False
            names = syllabus.skills_of(attempt.question_id) or (UNTAGGED,)
            difficulty = self.calibration.difficulty(attempt.question_id, names)
            if new:
                level = level.given(attempt.correct, difficulty, 1, _LEVEL_DRIFT)
            for name in names:
                state = states[name] = states.get(name) or self._state(name, before)
                terms = _terms(name, syllabus)
                counted |= state.add(
                    attempt,
                    key,
                    difficulty,
                    self.calibration.typical(name).difficulty,
                    before.mean,
                    terms,
                    new=new,
                    solved=solved,
                )
                state.level, state.last_answer = level.mean, count
            marks[key] = solved or (counted and attempt.correct)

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
            Belief(mean, variance),
            terms,
            answers,
            latest,
            keys,
            rows,
            content[start:end],
        )

    def _state(self, name: str, level: Belief) -> SkillState:
        if (row := self._rows.get(name)) is None:
            return SkillState.unpractised(level)
        return SkillState(*LAYOUT.unpack_from(self._states, row * LAYOUT.size))

    def _find(self, keys: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Where each key is or would go, and whether it is there."""
        places = self._keys.searchsorted(keys)
        return places, self._keys.searchsorted(keys | np.uint64(_SOLVED), "right") > places


def _terms(skill: str, syllabus: Syllabus) -> Terms:
    return Terms(syllabus.threshold(skill) or DEFAULT_THRESHOLD, syllabus.size_of(skill))


# Every read checks all of a learner's skills, which may be thousands.
_checked_terms = WeakKeyDictionary[Syllabus, dict[str, tuple[float, bool]]]()


def _hash_of_terms(skills: Collection[str], syllabus: Syllabus) -> int:
    """Numbers hash alike in every process."""
    known = _checked_terms.setdefault(syllabus, {})
    for name in filterfalse(known.__contains__, skills):
        known[name] = syllabus.threshold(name) or 0, syllabus.size_of(name) == 1
    return hash(tuple(map(known.__getitem__, skills)))
