"""Estimates from whole histories."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.interface import Interaction, Model, Probabilities
from models.live.estimates import NO_PRIORS, Estimates
from models.live.evidence import Evidence
from models.live.features import Indices
from models.live.learning import learn
from models.live.model import MAX_WINDOWS, Live, ScoredHistories, probabilities
from models.live.table import Table
from models.starter import Starter

# Histories are held this many at a time, and their answers interleaved.
_GROUP_ANSWERS = 100_000
_GROUP_LEARNERS = 2000
# A step is this share of the answers so far: the more there are, the less one step changes.
_STEP_SHARE = 0.02
_MIN_STEP = 20


class History(NamedTuple):
    """A learner's answers, of which the base model may have been trained on the first few."""

    answers: Sequence[Interaction]
    trained_on: int = 0
    # Which of the others to learn from, if not all.
    new: NDArray[np.bool_] | None = None


def refit(
    model: Model,
    histories: Iterable[History],
    seen: Iterable[Sequence[Interaction]] = (),
    priors: Table = NO_PRIORS,
) -> Estimates:
    """Estimates from nothing. `seen` holds the answers that the histories' `trained_on` count.

    Over the model, those would teach the blend to trust it too much. So they are learned over
    `starter`, and the model joins that blend, as it does when it is a course's first.
    """
    starter = Starter()
    estimates = learned(starter, Estimates.empty(starter.version, priors), map(History, seen))
    return learned(model, estimates.for_model(model.version), histories)


def learned(model: Model, estimates: Estimates, histories: Iterable[History]) -> Estimates:
    for group in groups(each for each in histories if len(each.answers) > each.trained_on):
        estimates, _ = learn_histories(model, estimates, group)
    return estimates


def groups(histories: Iterable[History]) -> Iterator[list[History]]:
    group, answers = [], 0
    for history in histories:
        group.append(history)
        answers += len(history.answers)
        if answers >= _GROUP_ANSWERS or len(group) >= _GROUP_LEARNERS:
            yield group
            group, answers = [], 0
    if group:
        yield group


def learn_histories(
    model: Model, estimates: Estimates, group: Sequence[History]
) -> tuple[Estimates, Probabilities]:
    """The estimates after these histories, and each new answer's chance before it was learned."""
    histories = [history.answers for history in group]
    scored = ScoredHistories(model, [Live(model, None).initial_state()] * len(group), histories)
    # Without times, learners move through their histories side by side.
    progress = np.concatenate([np.linspace(0, 1, len(own)) for own in histories])
    order = np.lexsort((progress, scored.answers["time"]))
    chances = np.empty(len(order), np.float32)
    new = np.concatenate([np.ones(len(own), bool) if new is None else new for own, _, new in group])
    new &= np.concatenate([np.arange(len(own)) >= count for own, count, _ in group])
    order, done = order[new[order]], 0
    while done < len(order):
        size = min(max(_MIN_STEP, int(_STEP_SHARE * estimates.answers)), MAX_WINDOWS)
        some = order[done : done + size]
        estimates, chances[some] = play(estimates, scored, some)
        done += size
    return estimates, chances[new]


def play(
    estimates: Estimates, scored: ScoredHistories, answers: Indices
) -> tuple[Estimates, Probabilities]:
    """Predict some answers, then learn from them: what `observe` and `learn` do in a service."""
    reading = scored.read(estimates, answers)
    evidence = Evidence.of(estimates.model, scored.answers[answers], reading)
    return estimates.updated(learn(estimates, evidence)), probabilities(reading.logits)
