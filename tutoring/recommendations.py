"""What to ask next, for many learners of a course at once."""

from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import NamedTuple, cast

from models.interface import LookedUp, Question
from models.live.model import Live
from tutoring.ranking import NotRankedError
from tutoring.reasons import Reason
from tutoring.search import Search, in_step
from tutoring.strategies.learn import learn
from tutoring.strategies.placement import placement
from tutoring.strategies.review import review
from tutoring.strategies.target import target
from tutoring.strategies.weakest import weakest
from tutoring.trials import with_trials
from tutoring.turn import Advice, Recommendation, Strategy, Turn

_STRATEGIES: dict[Strategy, Callable[[Turn], Search[Advice]]] = {
    "learn": learn,
    "placement": placement,
    "review": review,
    "target": target,
    "weakest": weakest,
}

# Placement needs questions of known difficulty, and a review those that are due.
_WITH_TRIALS = ("learn", "target", "weakest")
_SPACER = Reason("spacer", "Another question, before the last one comes again.", {})


class Asking(NamedTuple):
    turn: Turn
    state: bytes


def advise(
    model: Live,
    asking: Sequence[Asking],
    look_up: Callable[[Sequence[Question]], LookedUp] | None = None,
) -> list[Advice | None]:
    """None where a turn's ranking raised `NotRankedError`. `look_up` stands for the model's."""
    stepping = in_step([_search(model, each.turn) for each in asking])
    try:
        wanted = next(stepping)
        while True:
            states = [asking[place].state for place in wanted]
            moments = [asking[place].turn.wish.predicted_for for place in wanted]
            asked = (look_up or model.look_up)(list(chain.from_iterable(wanted.values())))
            lengths = list(map(len, wanted.values()))
            chances = model.predict_rows(states, asked, lengths, moments)
            numbers = iter(chances.astype(float).round(6).tolist())
            wanted = stepping.send([list(islice(numbers, length)) for length in lengths])
    except StopIteration as end:
        return cast("list[Advice | None]", end.value)


def _search(model: Live, turn: Turn) -> Search[Advice | None]:
    try:
        advice = yield from _within_limits(turn)
        if not advice.recommendations and turn.limits.withheld_last:
            advice = yield from _with_only_the_last_left(turn)
        elif turn.wish.strategy in _WITH_TRIALS:
            advice = yield from with_trials(model, turn, advice)
    except NotRankedError:
        return None
    if advice.ending == "no question left" and turn.limits.withheld_until_later:
        return advice._replace(ending="enough for now")
    return advice


def _within_limits(turn: Turn) -> Search[Advice]:
    """A strategy's searches keep to the limits, but no strategy is trusted with them."""
    advice = yield from _STRATEGIES[turn.wish.strategy](turn)
    allowed = [each for each in advice.recommendations if turn.may_ask(str(each.question.id))]
    return advice._replace(recommendations=allowed)


def _with_only_the_last_left(turn: Turn) -> Search[Advice]:
    """If the strategy wants the last question again, another of the goal comes between."""

    def is_familiar(question: Question) -> bool:
        return bool(turn.record.answered([str(question.id)])[0])

    others = yield from turn.within_reach(
        turn.longest_ago(turn.goal), turn.nearest_in_goal(is_familiar), turn.nearest_in_goal()
    )
    turn.limits.release_last()
    advice = yield from _within_limits(turn)
    if advice.recommendations and others:
        return advice._replace(recommendations=[Recommendation(*others[0], None, _SPACER)])
    return advice
