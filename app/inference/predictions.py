"""Predictions for many reads at once: one look at SQL, one at the cache, one live reading."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from app.inference.batcher import by_course, in_order_of
from app.inference.loaded import StillLoadingError
from app.inference.served import ServedModel
from app.inference.states import States, View
from app.storage.catalogue import questions
from app.storage.connection.course import CourseDatabase, CourseRef
from app.storage.connection.database import Database
from models.interface import LookedUp, Probabilities, Question
from models.live.model import Call, predict_together

GAP = orjson.Fragment(b"0." + bytes(8))  # JSON holds no other zero byte.
_DIGITS = np.frombuffer(b"".join(b"%04d" % n for n in range(10_000)), "<u4").astype("<u8")


class Read(NamedTuple):
    learner_id: str
    question_ids: Sequence[str]
    at: float | None = None


class Prediction(NamedTuple):
    model: ServedModel
    interactions: int
    probabilities: list[float]
    known: list[bool]  # whether the model was trained on each question


class PreparedPart(NamedTuple):
    """What a part of a page of predictions has in common for all learners."""

    asked: LookedUp
    template: bytes  # its JSON, with a `GAP` for each probability
    decimals: NDArray[np.intp]  # where each gap's begin
    next_position: int | None

    @classmethod
    def of(cls, asked: LookedUp, template: bytes, next_position: int | None) -> "PreparedPart":
        return cls(
            asked,
            template,
            np.flatnonzero(np.frombuffer(template, "u1") == 0)[::8].copy(),
            next_position,
        )

    def filled(self, chances: Probabilities) -> bytearray:
        """To eight decimals, which is ten times as fast as finding each one's shortest form."""
        scaled = np.rint(chances.astype(np.float64) * 1e8).clip(1, 1e8 - 1).astype(np.int32)
        high = scaled // 10_000
        text = bytearray(self.template)
        eights = np.ndarray(max(len(text) - 7, 0), "<u8", text, strides=1)  # one at every byte
        eights[self.decimals] = _DIGITS.take(high) | _DIGITS.take(scaled - high * 10_000) << 32
        return text


# A read is not answered while its learner's state or its course's model is missing.
Attempt = Prediction | StillLoadingError | None


class Predictor:
    """It blocks, and takes the reads of any courses."""

    def __init__(self, database: Database, states: States) -> None:
        self._database = database
        self._states = states

    def cached(self, items: Sequence[tuple[CourseRef, Read]]) -> list[Attempt]:
        reads = by_course(items)
        views = self._states.cached({course: _learners_of(own) for course, own in reads.items()})
        return in_order_of(items, self._predict(reads, views))

    def replayed(self, longest: float, items: Sequence[tuple[CourseRef, Read]]) -> list[Attempt]:
        reads, views = by_course(items), dict[CourseRef, View | StillLoadingError]()
        for course, own in reads.items():
            try:
                database = CourseDatabase(self._database, course)
                views[course] = self._states.replayed(database, _learners_of(own), longest)
            except StillLoadingError as error:
                views[course] = error
        return in_order_of(items, self._predict(reads, views))

    def _predict(
        self,
        reads: Mapping[CourseRef, Sequence[Read]],
        views: Mapping[CourseRef, View | StillLoadingError],
    ) -> dict[CourseRef, Sequence[Attempt]]:
        ready = {course: view for course, view in views.items() if isinstance(view, View)}
        calls = [self._call(course, view, reads[course]) for course, view in ready.items()]
        found: dict[CourseRef, Sequence[Attempt]] = {
            c: [view] * len(reads[c]) for c, view in views.items() if not isinstance(view, View)
        }
        for course, call, chances in zip(ready, calls, predict_together(calls), strict=True):
            found[course] = _shared_out(ready[course], reads[course], call.asked, chances)
        return found

    def _call(self, course: CourseRef, view: View, reads: Sequence[Read]) -> Call:
        def as_tagged_today(ids: list[str]) -> list[Question]:
            tags = CourseDatabase(self._database, course).read(questions.skills_of, ids)
            return [Question(name, tags.get(name, ())) for name in ids]

        reads = [read for read in reads if read.learner_id in view.learners]
        ids = list(chain.from_iterable([read.question_ids for read in reads]))
        asked = self._states.tables.look_up(course, view.model, ids, as_tagged_today)
        states = [view.learners[read.learner_id].state for read in reads]
        lengths = [len(read.question_ids) for read in reads]
        return Call(view.model, states, asked, lengths, [read.at for read in reads])


def _learners_of(reads: Sequence[Read]) -> set[str]:
    return {read.learner_id for read in reads}


def _shared_out(
    view: View, reads: Sequence[Read], asked: LookedUp, chances: Probabilities
) -> list[Prediction | None]:
    """A prediction for each read whose learner is in view."""
    # As Python's floats, which are quicker to handle one by one, with the digits of a float32.
    numbers = orjson.loads(orjson.dumps(chances, option=orjson.OPT_SERIALIZE_NUMPY))
    known = asked.known()
    found: list[Prediction | None] = []
    end = 0
    for read in reads:
        if learner := view.learners.get(read.learner_id):
            own = slice(end, end := end + len(read.question_ids))
            found.append(Prediction(view.model, learner.interactions, numbers[own], known[own]))
        else:
            found.append(None)
    return found
