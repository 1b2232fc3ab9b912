"""Belief propagation over prerequisites: how likely each skill is to be within a learner's reach.

A skill is within reach only if all its prerequisites are, and then with some chance. The result is
exact where each skill has one prerequisite, and an approximation elsewhere.
"""

import math
from collections.abc import Mapping, Sequence

from tutoring.graph import Graph

_NOT_A_BEGINNER = 0.8
_MOST_ODDS, _MOST_LEVEL, _MOST_HEIGHT = 1e100, 3.0, 50

# For each skill and prerequisite, the likelihood ratio that the one passes to the other.
_Messages = dict[int, dict[int, float]]


def steps(graph: Graph, scope: Sequence[int], level: float) -> dict[int, float]:
    """The chance of each skill given its prerequisites, for a learner of that level in logits.

    It is higher where more is built on a skill, so that a chain's frontier may lie anywhere.
    """
    pace, height, below = math.exp(min(level, _MOST_LEVEL)), graph.height, graph.below
    return {
        number: (1 - 1 / (1 + pace * (min(height[number], _MOST_HEIGHT) + 2)))
        * (1 if below[number] else _NOT_A_BEGINNER)
        for number in scope
    }


def propagate(
    graph: Graph, step: Mapping[int, float], ratios: Mapping[int, float]
) -> dict[int, float]:
    """The chance of each skill of `step`, which is in order. `ratios` are likelihood ratios."""
    messages = {n: {each: 1.0 for each in graph.below[n] if each in step} for n in step}
    from_above = dict.fromkeys(step, 1.0) | dict(ratios)
    first = _upward(step, messages, from_above)
    for number, own in reversed(messages.items()):
        gain = step[number] * (min(from_above[number], _MOST_ODDS) - 1)
        # A failure says little of one prerequisite while another may be missing.
        weakest, second, *_ = sorted([*map(first.__getitem__, own), _MOST_ODDS, _MOST_ODDS])
        for each in own:
            others = second if first[each] == weakest else weakest
            own[each] = 1 + gain * others / (1 + others)
            from_above[each] *= own[each]
    return {n: odds / (1 + odds) for n, odds in _upward(step, messages, from_above).items()}


def _upward(
    step: Mapping[int, float], messages: _Messages, from_above: Mapping[int, float]
) -> dict[int, float]:
    """Each skill's odds."""
    odds: dict[int, float] = {}
    for number, own in messages.items():
        chance = step[number]
        if own:
            # A learner's prerequisites go together, so a product would be far too low.
            chance *= min([odds[each] / (odds[each] + told) for each, told in own.items()])
        odds[number] = chance / (1 - chance) * min(from_above[number], _MOST_ODDS)
    return odds
