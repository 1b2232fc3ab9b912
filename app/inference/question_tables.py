"""Questions as each course's model has looked them up, so that a read finds one in one step."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from app.answers.tags import Skills
from app.inference.served import ServedModel
from app.memory import BoundedCache
from app.storage.connection.course import CourseRef
from models.interface import LookedUp, Question
from models.live.keys import Keys
from models.live.table import Table

Name = TypeVar("Name", str, Question)

_MAX_BYTES, _NEW_QUESTION_BYTES = 32 << 20, 150


class _Held(NamedTuple):
    """By the hashes of their names, as an array finds many sooner than a dictionary does."""

    edition: tuple[str, int]
    rows: Table
    new_skills: dict[int, Skills]

    @property
    def footprint(self) -> int:
        return self.rows.nbytes + _NEW_QUESTION_BYTES * len(self.new_skills)

    def extended(self, keys: Keys, found: LookedUp) -> "_Held":
        rows = np.empty(len(keys), [("key", "<u8"), ("row", found.rows.dtype)])
        rows["key"], rows["row"] = keys, found.rows
        new = keys[found.rows["number"] == 0].tolist()
        self.new_skills.update(zip(new, found.new_skills, strict=True))
        return self._replace(rows=self.rows.updated(rows))


class QuestionTables:
    """Safe for several threads. A table lasts until its model or its catalogue changes."""

    def __init__(self) -> None:
        self._tables: BoundedCache[_Held] = BoundedCache(_MAX_BYTES)

    def look_up(
        self,
        course: CourseRef,
        model: ServedModel,
        names: Sequence[Name],
        questions_of: Callable[[list[Name]], Sequence[Question]],
    ) -> LookedUp:
        """`questions_of` is asked only for the names that the table lacks."""
        held = self._tables.get(course)
        if held is None or held.edition != model.edition or held.footprint > _MAX_BYTES / 2:
            layout = [("key", "<u8"), ("row", model.look_up([]).rows.dtype)]
            held = _Held(model.edition, Table.of(np.zeros(0, layout)), {})
        hashes = np.fromiter(map(hash, names), np.int64, len(names))
        keys = (hashes | 1).view(np.uint64)  # The key 0 stands for a row that is absent.
        found = held.rows.get(keys)
        if len(absent := (found["key"] == 0).nonzero()[0]):
            lacking, first = np.unique(keys[absent], return_index=True)
            questions = questions_of([names[place] for place in absent[first]])
            held = held.extended(lacking, model.look_up(questions))
            self._tables.put(course, held, held.footprint)
            found = held.rows.get(keys)
        new = keys[found["row"]["number"] == 0].tolist()
        return LookedUp(found["row"], [held.new_skills[key] for key in new])
