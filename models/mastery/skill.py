"""One learner's standing on one skill, and how each of the skill's own answers moves it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from struct import Struct
from typing import Literal, NamedTuple, Self

import numpy as np

from models.mastery.attempt import DAY, Attempt
from models.mastery.belief import (
    MAX_LOGIT,
    Belief,
    Constants,
    Level,
    Observation,
    advanced,
    chances,
    logit,
    loss,
    prior,
)
from models.mastery.calibration import Calibration, Typical
from models.mastery.evidence import evidence_after
from models.mastery.numbers import FLOATS
from models.mastery.review import UNSCHEDULED, Schedule

Status = Literal["too little evidence", "struggling", "learning", "mastered"]
_UNJUDGED: Status = "too little evidence"

# This many different questions, or all that a smaller skill has.
MIN_EVIDENCE = 3
# Repeats can reach the threshold once half of a skill's questions are solved, or this many.
_BROAD = 8
LEARNING_FROM = 0.5
DEFAULT_THRESHOLD = 0.8
DEFAULT_RETENTION, LEAST_RETENTION, MOST_RETENTION = 0.9, 0.7, 0.99
# Wheel-spinning (Beck and Gong, 2013): this many answers without mastery or three right in a row.
# Many who are right half the time do that by chance, so from `LEARNING_FROM` an answer counts half.
STUCK_AFTER, _RUN = 10, 3
# After a right answer, nothing fades for this long.
_GRACE = DAY
# Mastery needs odds of 20 to 1 that the answers are not guesses, but those of a learner who is
# right 9 times in 10. A guesser ever reaches such odds once in 20 (Ville's inequality).
_PROOF, _RIGHT_IF_KNOWN = 20.0, 0.9


class Terms(NamedTuple):
    """What the course says of a skill."""

    threshold: float
    bar: float  # its logit
    needed: int  # different questions
    breadth: int  # and how many must be solved before repeats can reach the threshold


@lru_cache(maxsize=4096)
def terms_of(threshold: float | None, size: int) -> Terms:
    """A skill whose questions are all retired asks as much as a large one."""
    threshold = threshold or DEFAULT_THRESHOLD
    needed = min(size or MIN_EVIDENCE, MIN_EVIDENCE)
    breadth = max(min(math.ceil(size / 2), _BROAD), needed) if size else _BROAD
    return Terms(threshold, min(logit(threshold), MAX_LOGIT), needed, breadth)


@dataclass(slots=True)
class Question:
    """What the calibration says of it, and the learner's past on it."""

    key: int
    skills: tuple[str, ...]
    difficulty: float
    guess: float
    new: bool
    solved: bool  # a right answer to it has counted
    known: bool  # and no wrong one has come since


class SkillMastery(NamedTuple):
    skill: str
    mastery: float
    low: float
    high: float
    answers: int
    questions: int
    right: int
    status: Status
    threshold: float
    mastered_at: float | None  # it stays set when the skill has only fallen due
    due_at: float | None  # set from the first time that the skill is mastered
    stuck: bool
    practised_at: float | None
    last_answer: int  # the learner's count at the skill's last answer

    def is_due(self, moment: float) -> bool:
        """A failed review is due at once, even if the learner's clock is ahead."""
        return self.due_at is not None and self.due_at <= max(moment, self.practised_at or moment)

    def as_of(self, moment: float) -> "SkillMastery":
        """With the status of that moment, and the same figures."""
        fallen_due = self.status == "mastered" and self.is_due(moment)
        return self._replace(status="learning") if fallen_due else self


@dataclass(slots=True)
class SkillState:
    belief: Belief
    schedule: Schedule
    level: float  # the learner's, after the last answer
    practised_at: float = 0.0
    fades_from: float = 0.0
    mastered_at: float = 0.0
    guessing: float = 1.0  # the odds that the answers are guesses
    evidence: float = 0.0  # the log likelihood ratio of knowing the skill
    run: float = 0.0  # of right answers that count
    repeated: int = 0  # the key of the last answer's question, if that was a repeat
    last_answer: int = 0
    answers: int = 0
    right: int = 0
    questions: int = 0
    solved: int = 0  # different questions with a right answer that counted
    streak: int = 0  # of right answers of any kind
    spinning: float = 0.0
    mastered: bool = False  # as the last answer left it
    lapsed: bool = False

    @classmethod
    def unpractised(cls, constants: Constants, level: Level, typical: Typical) -> Self:
        belief = prior(constants, *level, typical.difficulty, typical.spread, FLOATS)
        return cls(belief, UNSCHEDULED, level.mean)

    @classmethod
    def unpack(cls, content: bytes, row: int) -> Self:
        values = LAYOUT.unpack_from(content, row * LAYOUT.size)
        return cls(_make(Belief, values[:3]), _make(Schedule, values[3:9]), *values[9:])

    def __bytes__(self) -> bytes:
        return LAYOUT.pack(*self.belief, *self.schedule, *_plain_fields(self))

    def observe(
        self,
        attempt: Attempt,
        question: Question,
        level: Level,
        typical: Typical,
        terms: Terms,
    ) -> Observation:
        correct, new = attempt.correct, question.new or terms.needed == 1
        # Getting one question right again and again shows nothing. Going round several does.
        counts = new or not correct or self.repeated not in (0, question.key)
        run = self.run if correct else 0.0
        # Knowing a few questions by heart says little of the rest.
        narrow = correct and not new and self.solved < terms.breadth
        if correct and counts and not attempt.hints:
            run += 1.0 if new or not question.known else 0.5 * (not narrow or run < _RUN)
        return _make(
            Observation,
            (
                correct,
                attempt.credit,
                question.difficulty,
                question.guess,
                new,
                counts,
                run,
                self._idle(attempt.time),
                level.mean,
                level.variance,
                level.mean - self.level,
                typical.difficulty,
                typical.spread,
                terms.bar + math.log((self.solved + 0.5) / terms.breadth) if narrow else MAX_LOGIT,
            ),
        )

    def add(
        self, time: float, question: Question, seen: Observation, constants: Constants, terms: Terms
    ) -> bool:
        """Gives whether it solved the question: it was right, unaided, and counted."""
        correct = seen.correct
        if time < self.practised_at and self.answers:
            time = self.practised_at
        self.belief = advanced(constants, self.belief, seen, FLOATS)
        self.evidence = evidence_after(self.evidence, seen, terms.bar)
        solves: bool = seen.run > self.run
        if solves:
            self.guessing *= question.guess / _RIGHT_IF_KNOWN
            self.solved += not question.solved
        elif not correct and self.guessing:
            self.guessing = min(
                self.guessing * (1 - question.guess) / (1 - _RIGHT_IF_KNOWN), _PROOF
            )
        if correct or not self.answers:
            self.fades_from = time + _GRACE
        elif time > self.fades_from:
            self.fades_from = time
        self.practised_at, self.repeated = time, 0 if question.new else question.key
        self.answers += 1
        self.right += correct
        self.questions += question.new
        self.run = seen.run

        above = self.belief.shown >= terms.bar
        self._judge(time, seen, above and self._proven(terms))
        self.streak = self.streak + 1 if correct else 0
        self.spinning += 1.0 if self.belief.shown < _LEARNING_LOGIT else 0.5
        if above or self.streak >= _RUN:
            self.spinning = 0.0
        return solves

    def read(
        self,
        skill: str,
        constants: Constants,
        typical: Typical,
        terms: Terms,
        retention: float,
        at: float | None,
    ) -> SkillMastery:
        _, variance, shown = self.belief
        # Only answers show that a learner struggles, and never the time since.
        low_when_left = shown < _LEARNING_LOGIT and not self.mastered
        if at is not None and (idle := self._idle(at)):
            shown = max(shown - loss(constants, idle, FLOATS), -MAX_LOGIT)
        due_at = self._due_at(retention) if self.schedule.stability else None
        status: Status = "learning"
        if self.questions < terms.needed:
            status = _UNJUDGED
        elif self.mastered and (at is None or due_at is None or at < due_at):
            # Until the review, the schedule vouches for the skill.
            status, shown = "mastered", max(shown, terms.bar)
        elif low_when_left and self.answers - self.right >= min(2, self.answers / 2):
            status = "struggling"
        mastery, low, high = chances(shown, variance, typical.spread, typical.error, FLOATS)
        return SkillMastery(
            skill,
            mastery,
            low,
            high,
            self.answers,
            self.questions,
            self.right,
            status,
            terms.threshold,
            self.mastered_at if self.mastered else None,
            due_at,
            self.spinning >= STUCK_AFTER,
            self.practised_at if self.answers else None,
            self.last_answer,
        )

    def _proven(self, terms: Terms) -> bool:
        return (
            self.solved >= terms.needed
            and self.right >= min(self.answers, MIN_EVIDENCE)
            and self.guessing <= 1 / _PROOF
        )

    def _judge(self, time: float, seen: Observation, reached: bool) -> None:
        if self.schedule.stability:
            opens = self.schedule.opens_review(time)
            # One slip amid right answers is no lapse, if mastery survives it.
            lapse = not seen.correct and (opens or not self.streak or not reached)
            relearned = opens or self.run >= _RUN
            self.lapsed = lapse or (self.lapsed and not relearned)
            self.schedule = self.schedule.after(time, seen.correct, seen.credit, lapse)
        elif reached:
            self.schedule = Schedule.start(time)
        if not self.mastered:
            self.mastered_at = time
        self.mastered = reached and not self.lapsed

    def _due_at(self, retention: float) -> float:
        if self.mastered or self.streak:
            return self.schedule.due_at(retention, self.mastered)
        return self.practised_at  # A failed review goes on until an answer is right.

    def _idle(self, time: float) -> float:
        return (time - self.fades_from) / DAY if self.answers and time > self.fades_from else 0.0


LAYOUT = Struct("<3d5d?7dQ6If2?")  # the fields of `SkillState`
_plain_fields = attrgetter(*(field.name for field in fields(SkillState)[2:]))
_LEARNING_LOGIT = logit(LEARNING_FROM)
_make = tuple.__new__  # It takes half the time of a named tuple's own constructor.


def read_unpractised(
    names: Sequence[str], calibration: Calibration, level: Level, thresholds: Iterable[float | None]
) -> Iterator[SkillMastery]:
    """What `SkillState.unpractised` reads as, for thousands of skills at once."""
    typical = np.fromiter(chain.from_iterable(map(calibration.typical, names)), float)
    difficulty, spread, error = typical.reshape(-1, len(Typical._fields)).T
    _, variance, shown = prior(calibration.constants, *level, difficulty, spread, np)
    columns = (each.tolist() for each in chances(shown, variance, spread, error, np))
    for name, mastery, low, high, threshold in zip(names, *columns, thresholds, strict=True):
        bar = threshold or DEFAULT_THRESHOLD
        row = (name, mastery, low, high, 0, 0, 0, _UNJUDGED, bar, None, None, False, None, 0)
        yield _make(SkillMastery, row)
