"""When a skill is due for review. A day's answers on it are one review of an FSRS memory."""

from typing import NamedTuple

from models.mastery import memory
from models.mastery.attempt import DAY
from models.mastery.memory import Memory
from models.mastery.numbers import FLOATS

# Mastering a skill takes several right answers, so it starts as FSRS starts a card rated Easy.
_JUST_MASTERED = Memory(8.3, memory.first(True, xp=FLOATS).difficulty)
# Less than a day, since daily practice is not always at the same hour.
_ONE_REVIEW = 0.75 * DAY
# An interval may pass a month only in proportion to the time for which the skill has been known.
_MONTH, _TIMES_AS_LONG, LONGEST = 30 * DAY, 3, 365 * DAY


class Schedule(NamedTuple):
    """It starts when the skill is first mastered."""

    stability: float
    difficulty: float
    started_at: float
    reviewed_at: float  # the first answer of the latest review
    recalled_at: float  # the last right answer
    failed: bool  # the latest review

    @classmethod
    def start(cls, time: float) -> "Schedule":
        return cls(*_JUST_MASTERED, time, time, time, False)

    def opens_review(self, time: float) -> bool:
        return time - self.reviewed_at >= _ONE_REVIEW

    def after(self, time: float, correct: bool, credit: float, lapse: bool) -> "Schedule":
        """A review's first answer decides it, unless a `lapse` follows."""
        stability, difficulty, started_at, reviewed_at, recalled_at, failed = self
        opens = self.opens_review(time)
        if opens or (lapse and not failed):
            # A success with help shows less, as one after a shorter wait does.
            days = max((time - reviewed_at) / DAY * (credit if correct else 1), 1) if opens else 0
            before = Memory(stability, difficulty)
            stability, difficulty = memory.reviewed(before, days, correct, xp=FLOATS)
            reviewed_at, failed = time if opens else reviewed_at, not correct
        recalled_at = time if correct else recalled_at
        return Schedule(stability, difficulty, started_at, reviewed_at, recalled_at, failed)

    def due_at(self, retention: float, mastered: bool) -> float:
        if self.failed or not mastered:
            return self.recalled_at + DAY
        longest = min(max(_TIMES_AS_LONG * (self.recalled_at - self.started_at), _MONTH), LONGEST)
        wanted = memory.interval(self.stability, retention) * DAY
        return self.recalled_at + min(max(wanted, DAY), longest)


UNSCHEDULED = Schedule(0.0, 0.0, 0.0, 0.0, 0.0, False)
