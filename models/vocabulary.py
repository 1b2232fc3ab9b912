"""The questions and skills that a model knows, and the numbers that a network sees for them."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import repeat
from operator import itemgetter
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from models.interface import NUMBERED, Interaction, LookedUp, Question
from models.spelling import canonical

Indices = NDArray[np.int64]

_STORED = TypeAdapter(list[tuple[str, tuple[str, ...]]])


class Vocabulary:
    """Numbers questions and skills from 1. Question 0 is any unknown one; skill 0 is padding.

    `texts`, by question id, and `extras`, whether the log has scores, durations or hints to learn
    from, are for training only, and are not stored.
    """

    def __init__(
        self,
        questions: Sequence[Question],
        texts: Mapping[str, str | None] | None = None,
        *,
        extras: bool = False,
    ) -> None:
        self.questions, self.extras = list(questions), extras
        self.texts = [(texts or {}).get(str(question.id)) for question in questions]
        self.skills = sorted({skill for question in questions for skill in question.skills})
        names = [str(question.id) for question in questions]
        self._question_numbers: dict[str | None, int] = {}
        self._question_numbers.update(_numbers(names).items())
        self._skill_numbers = _numbers(self.skills)
        numbered = cache(self._numbered)
        tags = [[], *(numbered(question.skills) for question in questions)]
        self.tags = _padded(tags)  # (questions + 1, most skills of any)
        self._tag_counts = np.count_nonzero(self.tags, axis=1).clip(min=1)

    @classmethod
    def from_json(cls, stored: bytes) -> Self:
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # Many questions have the same skills.
        entries = _STORED.validate_json(stored)
        return cls([Question(id_, shared.setdefault(skills, skills)) for id_, skills in entries])

    def to_json(self) -> bytes:
        return _STORED.dump_json([(str(id_), skills) for id_, skills in self.questions])

    def canonical_questions(self) -> list[Question]:
        """Each question once, with its id and skills in their one spelling."""
        names = dict.fromkeys(canonical(str(question.id)) for question in self.questions)
        tags = ((name, self.questions[self._question_numbers[name] - 1].skills) for name in names)
        return [Question(name, tuple(sorted(set(map(canonical, own))))) for name, own in tags]

    def __contains__(self, question_id: str) -> bool:
        return question_id in self._question_numbers

    def encode(self, items: Sequence[Question | Interaction]) -> tuple[Indices, Indices]:
        """Each item's question (N,) and skills (N, K). A known question has its own tags."""
        return self.inputs(self.look_up(items))

    def look_up(self, items: Sequence[Question | Interaction]) -> LookedUp:
        found = map(self._question_numbers.get, map(itemgetter(0), items), repeat(0))
        numbers = np.fromiter(found, np.int64, len(items))
        new_skills = [items[row].skills for row in (numbers == 0).nonzero()[0].tolist()]
        return LookedUp(numbers.view(NUMBERED), new_skills)

    def inputs(self, asked: LookedUp) -> tuple[Indices, Indices]:
        """As `encode` gives them."""
        questions = np.ascontiguousarray(asked.rows["number"])
        counts = self._tag_counts.take(questions)
        width = counts[counts.argmax()] if len(counts) else 1  # `max` is slow to start.
        skills = self.tags.take(questions, axis=0)[:, :width]
        if asked.new_skills:
            places = {own: place for place, own in enumerate(set(asked.new_skills))}
            given = _padded(list(map(self._numbered, places)))
            given = given.take(list(map(places.__getitem__, asked.new_skills)), axis=0)
            if given.shape[1] > width:
                skills = np.pad(skills, ((0, 0), (0, given.shape[1] - width)))
            skills[questions == 0, : given.shape[1]] = given
        return questions, skills

    def _numbered(self, skills: tuple[str, ...]) -> list[int]:
        known = self._skill_numbers
        return sorted({known[skill] for skill in skills if skill in known})


def _numbers(names: Sequence[str]) -> dict[str, int]:
    """Older bundles have names as they were sent. Of two spellings, the canonical one serves."""
    numbers = {name: number for number, name in enumerate(names, 1)}
    for name in names:
        numbers.setdefault(canonical(name), numbers[name])
    return numbers


def _padded(rows: list[list[int]]) -> Indices:
    width = max(1, *map(len, rows))
    return np.array([row + [0] * (width - len(row)) for row in rows], np.int64)
