"""A base model with live estimates over it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from models.interface import (
    Granularity,
    Interaction,
    LookedUp,
    Model,
    Probabilities,
    Question,
    look_up_and_predict,
    split,
)
from models.live import cards
from models.live.estimates import FORMAT, Estimates, Several
from models.live.features import Asked, Indices, Reading, read
from models.live.keys import Keys, keys_of
from models.live.state import EMPTY, Parts, Timeline, Walk, windows
from models.live.table import Table
from models.live.weights import Floats, sigmoid

# One reading holds at most this many windows and questions, which bounds its memory.
MAX_WINDOWS = 512
_MAX_QUESTIONS = 16_384
_MAX_LOGIT = 7
# Few models keep their scoring graph loaded, and loading it costs more than this many steps.
_MAX_STEPWISE = 16

_LOOKED_UP = np.dtype(
    [("number", "<i8"), ("key", "<u8"), ("tags", "<u8"), ("known", "?")], align=True
)

_TRAINED_TAGS = WeakKeyDictionary[Model, Table]()


class Live:
    """Meets `Model`. Its states hold for any estimates, or none.

    Without estimates it predicts exactly as the base model does. It costs nothing to make, but
    the first prediction over a base model indexes that model's questions.
    """

    def __init__(self, base: Model, estimates: Estimates | None) -> None:
        self.base = base
        self.estimates = None if estimates is None else estimates.for_model(base.version)
        self.version = f"{base.version}+live{FORMAT}"
        self.granularity: Granularity = base.granularity if estimates is None else "question"
        self.provider = base.provider

    @property
    def footprint(self) -> int:
        return self.base.footprint + (self.estimates.footprint if self.estimates else 0)

    def knows(self, question_id: str) -> bool:
        return self.base.knows(question_id)

    def questions(self) -> Sequence[Question]:
        return self.base.questions()

    def initial_state(self) -> bytes:
        return self.base.initial_state() + EMPTY

    def advance(
        self, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> list[bytes]:
        return self.walk(states, histories, scored=False)[0]

    def walk(
        self, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]], *, scored: bool
    ) -> tuple[list[bytes], list[Walk]]:
        """`advance`, with each learner's way there, from which the answers can be learned."""
        walks = list(map(Walk, map(Parts.of, states), histories))
        bases = [walk.start.base for walk in walks]
        if scored:
            bases, scores = self.base.score(bases, histories)
            for walk, chances in zip(walks, scores, strict=True):
                walk.base_chances = chances
        else:
            bases = self.base.advance(bases, histories)
        return list(map(Walk.state, walks, bases)), walks

    def score(
        self, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> tuple[list[bytes], list[Probabilities]]:
        scored = ScoredHistories(self.base, states, histories)
        chances = scored.base_chances
        if self.estimates is not None:
            chances = np.empty_like(chances)
            for answers in steps(np.arange(len(chances)), MAX_WINDOWS):
                reading = scored.read(self.estimates, answers, timed=False)
                chances[answers] = probabilities(reading.logits)
        return scored.states, split(chances, [len(history) for history in histories])

    predict = look_up_and_predict

    def look_up(self, questions: Sequence[Question]) -> LookedUp:
        """The result holds for any estimates, but not from none to some."""
        plain = self.base.look_up(questions)
        if self.estimates is None:
            return plain
        keys, tags = keys_of(questions)
        rows = np.zeros(len(questions), _LOOKED_UP)
        rows["number"], rows["key"], rows["tags"] = plain.rows["number"], keys, tags
        rows["known"] = knows_as_tagged(self.base, keys, tags)
        return LookedUp(rows, plain.new_skills)

    def predict_rows(
        self,
        states: Sequence[bytes],
        asked: LookedUp,
        lengths: Sequence[int],
        at: Sequence[float | None] | None = None,
    ) -> Probabilities:
        return predict_together([Call(self, states, asked, lengths, at)])[0]


class Call(NamedTuple):
    """A model, and the arguments of its `predict_rows`."""

    model: Live
    states: Sequence[bytes]
    asked: LookedUp
    lengths: Sequence[int]
    at: Sequence[float | None] | None = None


def predict_together(calls: Sequence[Call]) -> list[Probabilities]:
    """Each base model is called on its own, and the live part of all calls is one reading."""
    found, parts, live = list[Probabilities](), list[Parts](), dict[int, Estimates]()
    for place, (model, states, asked, lengths, at) in enumerate(calls):
        own = list(map(Parts.of, states))
        found.append(model.base.predict_rows([each.base for each in own], asked, lengths, at))
        if model.estimates is not None:
            live[place] = model.estimates
            parts += own
    if live:
        some, base = [calls[place] for place in live], [found[place] for place in live]
        several = Several([*live.values()], [*accumulate(len(call.states) for call in some)])
        chances = _blended(several, some, parts, _logits(np.concatenate(base)))
        for place, own_chances in zip(live, split(chances, list(map(len, base))), strict=True):
            found[place] = own_chances
    return found


def _blended(
    estimates: Several, calls: Sequence[Call], parts: Sequence[Parts], base: Floats
) -> Probabilities:
    learner = np.arange(len(parts)).repeat([n for call in calls for n in call.lengths])
    keys, tags, known = (
        np.concatenate([call.asked.rows[name] for call in calls])
        for name in ("key", "tags", "known")
    )
    at = chain.from_iterable(call.at or [None] * len(call.states) for call in calls)
    moments = np.array(list(at), np.float64)  # None becomes NaN.
    chances, start = np.empty(len(base), np.float32), 0
    while start < len(chances):
        first = learner[start]
        end = min(start + _MAX_QUESTIONS, int(learner.searchsorted(first + MAX_WINDOWS)))
        some, who = slice(start, end), slice(first, learner[end - 1] + 1)
        window = learner[some] - first
        repeats = cards.find_each([each.cards for each in parts[who]], window, keys[some])
        asked = Asked(window, keys[some], tags[some], base[some], known[some], *repeats)
        theirs = estimates.among(np.arange(who.start, who.stop))
        reading = read(theirs, windows(parts[who]), asked, moments[who])
        chances[some], start = probabilities(reading.logits), end
    return chances


class Scored:
    """Answers with the base model's chances, which can be read under any estimates.

    They are numbered end to end.
    """

    def __init__(self, base: Model, walks: Sequence[Walk]) -> None:
        unscored = [walk for walk in walks if walk.base_chances is None]
        later = iter(_scores(base, unscored))
        scores = [next(later) if w.base_chances is None else w.base_chances for w in walks]
        self.base_chances = np.concatenate([np.empty(0, np.float32), *scores])
        self._timeline = Timeline(walks)
        self.answers = self._timeline.answers
        self._base = _logits(self.base_chances)
        self._known = knows_as_tagged(base, self.answers["question"], self.answers["tags"])

    def read(self, estimates: Estimates, answers: Indices, *, timed: bool = True) -> Reading:
        """What was to be expected of these answers: at their times, or else as `score` does."""
        rows, found = self.answers[answers], self._timeline.cards[answers]
        keys, tags = rows["question"].copy(), rows["tags"].copy()
        base, known = self._base[answers], self._known[answers]
        (repeats,) = found["key"].nonzero()
        asked = Asked(np.arange(len(keys)), keys, tags, base, known, repeats, found[repeats])
        at = self._timeline.times[answers] if timed else 0
        return read(Several([estimates], [len(keys)]), self._timeline.before(answers), asked, at)


class ScoredHistories(Scored):
    """Histories, run through the base model once. `states` are those after them."""

    def __init__(
        self, base: Model, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> None:
        self.states, walks = Live(base, None).walk(states, histories, scored=True)
        super().__init__(base, walks)


def _scores(model: Model, walks: Sequence[Walk]) -> list[Probabilities]:
    """`Model.score`. Short histories get it by its definition: a lone answer needs no step."""
    states, histories = [walk.start.base for walk in walks], [walk.history for walk in walks]
    lengths = np.array([len(history) for history in histories], np.intp)
    if (longest := lengths.max(initial=0)) > _MAX_STEPWISE:
        return model.score(states, histories)[1]
    chances, starts = np.empty(lengths.sum(), np.float32), lengths.cumsum() - lengths
    for step in range(longest):
        rows = np.flatnonzero(lengths > step).tolist()
        before = [states[row] for row in rows]
        if step:
            before = model.advance(before, [histories[row][step - 1 : step] for row in rows])
            for row, state in zip(rows, before, strict=True):
                states[row] = state
        asked = model.look_up([Question(*histories[row][step][:2]) for row in rows])
        chances[starts[rows] + step] = model.predict_rows(before, asked, [1] * len(rows))
    return split(chances, lengths.tolist())


def steps(answers: Indices, size: int) -> Iterator[Indices]:
    return (answers[start : start + size] for start in range(0, len(answers), size))


def probabilities(logits: Floats) -> Probabilities:
    return sigmoid(logits.clip(-_MAX_LOGIT, _MAX_LOGIT)).astype(np.float32)


def _logits(chances: Probabilities) -> Floats:
    chances = chances.clip(1e-3, 1 - 1e-3)
    logits: Floats = np.log(chances / (1 - chances))
    return logits


def knows_as_tagged(base: Model, keys: Keys, tags: Keys) -> NDArray[np.bool_]:
    """A retagged question counts as new, since the base model would go by its old tags."""
    trained = _trained_tags(base).get(keys)
    known: NDArray[np.bool_] = (trained["key"] > 0) & ((tags == 0) | (tags == trained["tags"]))
    return known


def _trained_tags(base: Model) -> Table:
    if base not in _TRAINED_TAGS:
        keys, tags = keys_of(base.questions())
        rows = np.empty(len(keys), [("key", "<u8"), ("tags", "<u8")])
        rows["key"], rows["tags"] = keys, tags
        _TRAINED_TAGS[base] = Table.of(rows[keys.argsort()])
    return _TRAINED_TAGS[base]
