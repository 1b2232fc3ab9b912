"""One learner's mastery of one skill, and how each of the skill's own answers moves it."""

from dataclasses import dataclass
from struct import Struct
from typing import Literal, NamedTuple, Self

from models.mastery import forgetting
from models.mastery.attempt import Attempt
from models.mastery.belief import MAX_LOGIT, Belief, logit

Status = Literal["too little evidence", "struggling", "learning", "mastered"]

# This many different questions, or all that a smaller skill has, and this many answers.
MIN_EVIDENCE = 3
LEARNING_FROM = 0.5
DEFAULT_THRESHOLD = 0.8
DEFAULT_RETENTION = 0.9
# Wheel-spinning (Beck and Gong, 2013): this many answers without mastery or three right in a row.
STUCK_AFTER, _RUN = 10, 3

# Chosen on fold 2 of assist2009, with benchmarks/mastery.py.
_VARIANCE = 0.8  # of a skill around the learner's level
_CAUTION = 0.3  # a new skill starts this far below what the learner's level suggests
_DRIFT = 0.04
_TRANSFER = 0.6  # the share of the learner's level, and of its changes, that a skill takes over
_LEAST_STEP = 0.02
_REPEAT_WEIGHT = 0.5


class Terms(NamedTuple):
    """What the course says of a skill."""

    threshold: float
    size: int  # its questions in use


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
    # These two stay set when only time has taken the skill below its threshold.
    mastered_at: float | None
    due_at: float | None
    stuck: bool
    practised_at: float | None
    last_answer: int  # the learner's count at the skill's last answer


@dataclass(slots=True)
class SkillState:
    mean: float  # the logit of mastery, as of the last answer
    variance: float
    level: float  # the learner's, after the last answer
    practised_at: float = 0.0
    fades_from: float = 0.0
    flawless_from: float = 0.0
    reached_at: float = 0.0  # when the last condition of mastery was met
    repeated: int = 0  # the key of the last answer's question, if that was a repeat
    last_answer: int = 0
    answers: int = 0
    right: int = 0
    questions: int = 0
    solved: int = 0  # different questions with a right answer that counted
    run: int = 0
    spinning: int = 0

    @classmethod
    def unpractised(cls, level: Belief) -> Self:
        return cls(_TRANSFER * level.mean, level.variance + _VARIANCE, level.mean)

    def __bytes__(self) -> bytes:
        return LAYOUT.pack(*(getattr(self, name) for name in self.__slots__))

    def add(
        self,
        attempt: Attempt,
        key: int,
        difficulty: float,
        typical: float,
        level: float,
        terms: Terms,
        *,
        new: bool,
        solved: bool,
    ) -> bool:
        """Gives whether the answer counted. `solved`: a right answer to `key` already has."""
        correct, before, bar = attempt.correct, self.mean, logit(terms.threshold)
        time = max(attempt.time, self.practised_at) if self.answers else attempt.time
        weight = 1.0 if new or terms.size == 1 else self._repeat_weight(key, correct)
        if self.answers:
            faded = self._faded(time)
            start = faded + _TRANSFER * (level - self.level)
        else:
            faded, start = before, _TRANSFER * level - typical - _CAUTION
            self.fades_from, self.flawless_from = time + forgetting.GRACE, time
        harder = difficulty - typical
        mean, self.variance = Belief(start, self.variance).given(correct, harder, weight, _DRIFT)
        # Whatever else has changed, a right answer restores what had faded and never lowers
        # mastery, and a wrong one never raises it.
        if correct:
            if weight:
                self.mean = max(min(max(mean, before + _LEAST_STEP), max(MAX_LOGIT, bar)), before)
            self.fades_from = time + forgetting.GRACE
        else:
            self.mean = min(max(min(mean, faded - _LEAST_STEP), -MAX_LOGIT), faded)
            self.fades_from, self.flawless_from = max(time, self.fades_from), time

        solves = correct and weight > 0 and not solved
        self.practised_at, self.repeated = time, 0 if new else key
        self.answers += 1
        self.right += correct
        self.questions += new
        self.solved += solves
        self.run = self.run + 1 if correct else 0
        proves = self.right <= MIN_EVIDENCE or (solves and self.solved <= MIN_EVIDENCE)
        if correct and (before < bar or proves):
            self.reached_at = time
        self.spinning = 0 if self.run >= _RUN or self.mean >= bar else self.spinning + 1
        return weight > 0

    def read(self, skill: str, terms: Terms, at: float | None) -> SkillMastery:
        # A skill whose questions are all retired asks as much as a large one.
        needed, bar = min(terms.size or MIN_EVIDENCE, MIN_EVIDENCE), logit(terms.threshold)
        mean = self._faded(at) if self.answers and at is not None else self.mean
        mastery, low, high = Belief(mean, self.variance).chances()
        reached = self.mean >= bar and self.solved >= needed and self.right >= MIN_EVIDENCE
        status: Status = "learning"
        if self.questions < needed or self.answers < MIN_EVIDENCE:
            status = "too little evidence"
        elif reached and mean >= bar:
            status = "mastered"
        elif mastery < LEARNING_FROM and self.right < self.answers:
            status = "struggling"
        lasts = forgetting.time_to_lose(self.mean - bar, self._held()) if reached else 0
        return SkillMastery(
            skill,
            round(mastery, 6),
            round(low, 6),
            round(high, 6),
            self.answers,
            self.questions,
            self.right,
            status,
            terms.threshold,
            mastered_at=self.reached_at if reached else None,
            due_at=self.fades_from + lasts if reached else None,
            stuck=self.spinning >= STUCK_AFTER,
            practised_at=self.practised_at if self.answers else None,
            last_answer=self.last_answer,
        )

    def _repeat_weight(self, key: int, correct: bool) -> float:
        """Getting one question right again and again shows nothing. Going round several does."""
        in_rotation = self.repeated not in (0, key)
        return _REPEAT_WEIGHT if in_rotation or not correct else 0.0

    def _held(self) -> float:
        return self.practised_at - self.flawless_from

    def _faded(self, at: float) -> float:
        faded = self.mean - forgetting.loss(at - self.fades_from, self._held())
        return min(max(faded, -MAX_LOGIT), self.mean)


LAYOUT = Struct("<7dQ7I")  # the fields of `SkillState`
