"""What to ask next, for many learners of a course at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from models.interface import Model
from tutoring.ranking import NotRankedError
from tutoring.search import Search, in_step
from tutoring.strategies.learn import learn
from tutoring.strategies.placement import placement
from tutoring.strategies.review import review
from tutoring.strategies.target import target
from tutoring.strategies.weakest import weakest
from tutoring.turn import Advice, Strategy, Turn

_STRATEGIES: dict[Strategy, Callable[[Turn], Search[Advice]]] = {
    "learn": learn,
    "placement": placement,
    "review": review,
    "target": target,
    "weakest": weakest,
}


class Asking(NamedTuple):
    turn: Turn
    state: bytes


def advise(model: Model, asking: Sequence[Asking]) -> list[Advice | None]:
    """None where a turn's ranking raised `NotRankedError`."""
    stepping = in_step([_search(each.turn) for each in asking])
    try:
        wanted = next(stepping)
        while True:
            states = [asking[place].state for place in wanted]
            moments = [asking[place].turn.wish.at for place in wanted]
            chances = model.predict(states, list(wanted.values()), moments)
            wanted = stepping.send([own.astype(float).round(6).tolist() for own in chances])
    except StopIteration as end:
        return cast("list[Advice | None]", end.value)


def _search(turn: Turn) -> Search[Advice | None]:
    try:
        return (yield from _STRATEGIES[turn.wish.strategy](turn))
    except NotRankedError:
        return None
