"""When each of a learner's flashcards is due, from their memory of it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from models.live import cards
from models.live.keys import question_key
from models.live.table import Rows
from models.mastery import memory
from models.mastery.attempt import DAY, UNTAGGED
from models.mastery.review import LONGEST
from tutoring.catalogue import Catalogue

NO_MEMORIES: Rows = np.empty(0, cards.CARD)
# A learner studies cards once they have come back, after a night, to this many and this share.
_LEAST_RETURNED, _SHARE_RETURNED = 10, 0.5
# No number of answers on one day takes a memory's stability beyond this.
_UNSPACED = 1.01 * memory.DEFAULT.first_passed


class Card(NamedTuple):
    question_id: str
    due_at: float
    failed: bool  # the last answer, which makes it due at once


class Deck:
    """The answered questions in use that are reviewed one by one, the most urgent first.

    The course may say that these are all of them or none. If not, they are all for a learner who
    studies cards, and else those without a skill and those that were ever forgotten.
    `skills` and `question_ids` narrow them.
    """

    def __init__(
        self,
        memories: Rows,
        catalogue: Catalogue,
        skills: Collection[str] = (),
        question_ids: Collection[str] = (),
    ) -> None:
        self._is_guessed = catalogue.flashcards is None
        self._is_whole = studies_cards(memories) if self._is_guessed else catalogue.flashcards
        dated = memories["key"][memories["time"] > 0]
        forgotten = memories["key"][(memories["lapses"] > 0) & self._is_guessed]
        within: Collection[str | None] = skills or ([None] if self._is_whole else [None, UNTAGGED])
        ids, keys = [np.empty(0, object)], [np.empty(0, np.uint64)]
        for skill in within:
            if not len(wanted := dated if self.covers(skill) else forgotten):
                continue
            members = catalogue.members(skill)
            answered = np.isin(members.keys, wanted, assume_unique=True)
            if question_ids:
                answered &= np.isin(
                    members.keys, np.fromiter(map(question_key, question_ids), "u8")
                )
            ids.append(members.ids[answered])
            keys.append(members.keys[answered])
        different, first = np.unique(np.concatenate(keys), return_index=True)
        own = cards.find(memories, different)
        due_at, failed = _due_at(own, catalogue.retention), own["results"] & 1 == 0
        order = np.lexsort((due_at, ~failed))
        self._ids = np.concatenate(ids)[first[order]]
        self._due_at, self._failed = due_at[order], failed[order]

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[Card]:
        return map(Card, self._ids, map(float, self._due_at), map(bool, self._failed))

    def covers(self, skill: str | None) -> bool:
        """Whether all of its answered questions are cards. None stands for the whole course."""
        return self._is_whole or (self._is_guessed and skill == UNTAGGED)

    def count_due(self, moment: float) -> int:
        """So many of the first cards are due."""
        return int(np.count_nonzero(self._failed | (self._due_at <= moment)))


def studies_cards(memories: Rows) -> bool:
    """Tells a deck from a quiz course, where a question is seldom met on a second day."""
    returned = np.count_nonzero((memories["lapses"] > 0) | (memories["stability"] > _UNSPACED))
    return bool(returned >= max(_LEAST_RETURNED, _SHARE_RETURNED * len(memories)))


def _due_at(own: Rows, retention: float) -> np.ndarray:
    wanted = np.clip(memory.interval(own["stability"].astype(float), retention), 1, LONGEST / DAY)
    # Relearning: a wrong answer is due at once, then after a day, and then after two.
    wrong = [own["results"] >> back & 1 == 0 for back in range(3)]
    answers = own["right"].astype(int) + own["wrong"]
    steps = [each & (answers > back) for back, each in enumerate(wrong)]
    days = np.minimum(wanted, np.select(steps, range(len(steps)), np.inf))
    due_at: np.ndarray = own["time"] + np.round(days * DAY)
    return due_at
