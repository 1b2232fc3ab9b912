"""What may be asked in a turn. These rules hold under every strategy, and make each one end."""

from collections.abc import Collection

from models.mastery.sitting import Sitting

MAX_REPEATS = 4  # of one question in a sitting


class Limits:
    def __init__(self, sitting: Sitting, refused: Collection[str], last: str | None) -> None:
        """`refused` are the questions that the request rules out, and `last` was answered last."""
        self._sitting, self._refused, self._last = sitting, refused, last
        self.withheld_last = False
        self.withheld_until_later = False  # something that another sitting could ask

    def allow(self, question_id: str) -> bool:
        if question_id in self._refused:
            return False
        if self._sitting.of_question(question_id) >= MAX_REPEATS:
            self.withheld_until_later = True
            return False
        if question_id == self._last:
            self.withheld_last = True
            return False
        return True

    def release_last(self) -> None:
        """For when there is no other question."""
        self._last = None
