"""Finding the questions whose chance of success is nearest a target, without scoring them all.

A search is a generator. It yields the questions that it wants scored and is sent their chances, so
that the searches of many requests share each call to the model.
"""

from collections.abc import Callable, Generator, Sequence
from heapq import nsmallest
from itertools import chain, compress, islice
from typing import NamedTuple, TypeVar, cast
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from models.interface import Question
from models.mastery.belief import logit
from tutoring.catalogue import Members
from tutoring.ranking import Ranking, logits_of

T = TypeVar("T")
Search = Generator[list[Question], list[float], T]
# For each of some questions, whether it may be asked.
Admit = Callable[[list[Question]], list[bool]]

# A question this near the target is as good as any, so lots decide and learners get different ones.
NEAR = 0.05
# Where none is near, the search may miss the nearest by this much.
TOLERANCE = 0.01
MAX_SCORED = 4096
# With questions about this many logits from the target, little is left to gain: it scores fewer.
_CLOSE, _SCORED_IF_CLOSE = 0.25, 700
_MAX_STEPS = 32_768
_FIRST_STEPS = 24
# How far an offset may lie outside those seen so far: a share of their range, and so many logits.
_MARGIN_SHARE, _LEAST_MARGIN = 0.35, 0.05


class Scored(NamedTuple):
    question: Question
    probability: float


class Aim(NamedTuple):
    target: float
    limit: int
    seed: int  # decides among equals
    near: float
    effort: int = MAX_SCORED  # it stops once it has scored this many
    beat: float = 1.0  # questions this far from the target have been found elsewhere

    def bar(self, best: Sequence[Scored]) -> float:
        """How near the target a further question would have to be."""
        own = self.distance(best[-1]) if len(best) == self.limit else 1.0
        return min(own, self.beat)

    def best(self, scored: Sequence[Scored]) -> list[Scored]:
        """The nearest comes first."""

        def key(each: Scored) -> tuple[float, int]:
            return max(abs(each.probability - target), near), lot(str(each.question.id), seed)

        target, near, seed = self.target, self.near, self.seed
        once = {each.question.id: each for each in scored}
        return sorted(nsmallest(self.limit, once.values(), key), key=self.distance)

    def distance(self, scored: Scored) -> float:
        return abs(scored.probability - self.target)


def lot(name: str, seed: int) -> int:
    """A random number that is the same in every process. The product undoes CRC's linearity."""
    return crc32(name.encode(), seed) * 0x9E3779B1 & 0xFFFFFFFF


def among(questions: list[Question], admit: Admit, aim: Aim) -> Search[list[Scored]]:
    questions = list(compress(questions, admit(questions)))
    chances = (yield questions) if questions else []
    return aim.best(list(map(Scored, questions, chances)))


def along(ranking: Ranking, admit: Admit, aim: Aim, offset: float) -> Search[list[Scored]]:
    """Scores ever more steps around where the target should lie, until no other could beat them.

    A question's offset is this learner's logit on it less a new learner's. `offset` is a guess.
    """
    logits, target = ranking.logits, aim.target
    unvisited = np.ones(len(logits), np.bool_)
    low, high, size, visited = 0, len(logits), max(_FIRST_STEPS, 2 * aim.limit), 0
    best: list[Scored] = []
    offsets = np.empty(0)
    while len(offsets) < aim.effort and visited < _MAX_STEPS:
        centre = min(max(int(logits.searchsorted(logit(target) - offset)), low), high)
        start, end = max(low, centre - visited - size), min(high, centre + visited + size)
        steps = start + unvisited[start:end].nonzero()[0]
        if not len(steps):
            break
        steps = steps[abs(steps - centre).argsort(kind="stable")[:size]]
        unvisited[steps] = False
        visited += len(steps)
        size = min(max(size, visited), MAX_SCORED // 4)
        asked, expected = _representatives(ranking, steps, admit, aim)
        if not asked:
            continue
        chances = yield asked
        found = np.array(chances)
        offsets = np.sort(np.concatenate([offsets, logits_of(found) - logits[expected]]))
        offset = offsets[len(offsets) // 2]
        distances = abs(found - target)
        nearest = max(np.sort(distances)[: aim.limit][-1], aim.near)
        near = [Scored(asked[n], chances[n]) for n in (distances <= nearest).nonzero()[0].tolist()]
        best = aim.best(best + near)
        if aim.bar(best) <= aim.near:
            break
        reach = aim.bar(best) - TOLERANCE
        if aim.bar(best) <= _CLOSE * target * (1 - target) and len(offsets) >= _SCORED_IF_CLOSE:
            break
        least, most = logits_of([target - reach, target + reach]).tolist()
        margin = _LEAST_MARGIN + _MARGIN_SHARE * (offsets[-1] - offsets[0])
        ends = least - offsets[-1] - margin, most - offsets[0] + margin
        if aim.bar(best) < 1:
            low, high = logits.searchsorted(ends).tolist()
    return best


def _representatives(
    ranking: Ranking, steps: NDArray[np.intp], admit: Admit, aim: Aim
) -> tuple[list[Question], list[int]]:
    """Admitted questions of each step, no more than could be wanted, and the step of each."""
    firsts = ranking.starts[steps]
    sizes = ranking.starts[steps + 1] - firsts
    alone = sizes == 1
    questions = ranking.members.questions(ranking.order[firsts[alone]])
    admitted = admit(questions)
    asked = list(compress(questions, admitted))
    expected = list(compress(steps[alone].tolist(), admitted))
    for place in (~alone).nonzero()[0].tolist():
        equals = ranking.order[firsts[place] : firsts[place] + sizes[place]]
        found = _some_of(ranking.members, equals, admit, aim)
        asked += found
        expected += [steps[place]] * len(found)
    return asked, expected


def _some_of(members: Members, equals: NDArray[np.intp], admit: Admit, aim: Aim) -> list[Question]:
    found, taken = list[Question](), 0
    while len(found) < aim.limit and taken < min(len(equals), _MAX_STEPS):
        end = min(2 * taken + aim.limit, len(equals))
        questions = members.questions(equals[(aim.seed + np.arange(taken, end)) % len(equals)])
        found += compress(questions, admit(questions))
        taken = end
    return found[: aim.limit]


def in_step(
    searches: Sequence[Search[T]],
) -> Generator[dict[int, list[Question]], Sequence[list[float]], list[T]]:
    """Runs searches side by side. It yields what each unfinished one wants, by its place."""
    results: list[T | None] = [None] * len(searches)
    replies: dict[int, list[float] | None] = dict.fromkeys(range(len(searches)))
    while True:
        wanted = {}
        for place, chances in replies.items():
            try:
                wanted[place] = searches[place].send(cast("list[float]", chances))
            except StopIteration as end:
                results[place] = end.value
        if not wanted:
            return cast("list[T]", results)
        replies = dict(zip(wanted, (yield wanted), strict=True))


def together(searches: Sequence[Search[T]]) -> Search[list[T]]:
    """Several searches for one learner, as one."""
    stepping = in_step(searches)
    try:
        wanted = next(stepping)
        while True:
            chances = iter((yield list(chain.from_iterable(wanted.values()))))
            wanted = stepping.send([list(islice(chances, len(own))) for own in wanted.values()])
    except StopIteration as end:
        return cast("list[T]", end.value)
