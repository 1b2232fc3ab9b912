"""What a learner's answers say of other skills, along the prerequisites.

It is a function of the learner's record and the catalogue, and changes no skill's mastery.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from models.mastery.evidence import LEAST, MOST
from models.mastery.record import MasteryRecord
from models.mastery.skill import STUCK_AFTER, SkillState
from tutoring.catalogue import Catalogue
from tutoring.graph import Mask
from tutoring.propagation import propagate, steps

SURE = 0.75
# Teaching on a missing prerequisite costs many questions, and checking it only one or two.
SURE_TO_BUILD_ON = 0.9
# No graph is quite right: a learner may know a skill without its prerequisites, or seem not to
# know one that is within their reach. So no one skill's answers settle all the others.
_KNOWN_ANYWAY, _FAILED_ANYWAY = 0.005, 0.015
# The chance of a right answer without knowing the skill, and what knowing adds.
_RIGHT_IF_NOT, _GAP = 0.4, 0.49
# The skills and links that are looked at: so many, and so many more for each practised skill.
_SCOPE, _SCOPE_A_SKILL = 400, 4
# A probe must be expected to save so many skills, and a skill gets at most so many.
_WORTH_A_PROBE, _MOST_PROBES = 1.0, 6


class _Findings(NamedTuple):
    reach: dict[int, float]  # the chance that it and all its prerequisites are known
    inferred: dict[int, float]  # with the chance that each is known
    farther: Mask | None  # the inferred skills beyond those that were looked at


class Inference:
    """Making one costs nothing. It works things out when it is first asked."""

    def __init__(self, record: MasteryRecord, catalogue: Catalogue) -> None:
        self._record, self._catalogue, self._graph = record, catalogue, catalogue.graph

    def is_inferred(self, skill: str, sure: float = SURE) -> bool:
        """Whether it is taken as known, though it was never mastered."""
        if (number := self._graph.numbers.get(skill)) is None:
            return False
        # A learner who works from the bottom up needs no propagation.
        if self._passed is not None and number not in self._passed:
            return False
        if not _may_be_inferred(self._record.state(skill)):
            return False
        _, inferred, farther = self._findings
        found = inferred.get(number, 0) >= sure or (farther is not None and bool(farther[number]))
        return found and self._catalogue.size_of(skill) > 0

    def belief(self, skill: str) -> float:
        """The chance that it is known, given the answers on it, above it and below it."""
        if (number := self._graph.numbers.get(skill)) is None:
            state = self._record.state(skill)
            return _chance(math.exp(_evidence(state))) if state else 0.5
        if number not in (reach := self._findings.reach):
            reach = self._reach(self._graph.around([number], _SCOPE))
        return self._known(number, reach[number])

    def needed(self, goal: Collection[str]) -> Iterator[str]:
        """The goal's skills in the graph and all beneath them, or all of it without a goal.

        Each comes after its prerequisites. Inferred skills far below the learner are left out.
        """
        graph, farther = self._graph, self._findings.farther
        wanted = graph.beneath(graph.numbered(goal)) if goal else np.ones(len(graph.names), bool)
        numbers = np.flatnonzero(wanted if farther is None else wanted & ~farther)
        return map(graph.names.__getitem__, numbers.data)

    def worth(self, skills: Iterable[str]) -> dict[str, float]:
        """How much an answer on each would settle about them all, for those in the graph.

        It is the variance that the answer is expected to take from their beliefs. A skill whose
        own answers have said all that they can is left out.
        """
        numbers = set(self._graph.numbered(skills))
        scope = self._graph.around(numbers, _SCOPE + _SCOPE_A_SKILL * len(numbers))
        reach = self._reach(scope)
        # A skill's covariance with one beneath it is reach * (1 - that one's reach).
        below = self._sums(scope, {n: (1 - reach[n]) ** 2 for n in numbers if n in reach})
        above = dict.fromkeys(scope, 0.0)
        for number in reversed(scope):
            own = above[number] + reach[number] ** 2 * (number in numbers)
            links = self._graph.below[number]
            for each in links:
                if each in above:
                    above[each] += own / len(links)
        found = {}
        for number in (n for n in scope if n in numbers):
            own, state = reach[number], self._states.get(number)
            if state and not LEAST < _evidence(state) < MOST:
                continue
            covariances = own**2 * below[number] + (1 - own) ** 2 * above[number]
            right = _RIGHT_IF_NOT + _GAP * own
            found[self._graph.names[number]] = _GAP**2 * covariances / (right * (1 - right))
        return found

    def probe(self, skills: Collection[str]) -> str | None:
        """Of some open skills, one that is worth a question before teaching from the bottom."""
        if not (numbers := set(self._graph.numbered(skills))):
            return None
        scope = self._graph.around(numbers, _SCOPE + _SCOPE_A_SKILL * len(numbers))
        reach = self._reach(scope)
        likely = self._sums(scope, {n: reach[n] for n in numbers if n in reach})
        probes = [
            self._graph.names[n]
            for n in scope
            if n in numbers
            and likely[n] - reach[n] >= _WORTH_A_PROBE
            and (n not in self._states or self._states[n].answers < _MOST_PROBES)
        ]
        worth = self.worth(skills) if probes else {}
        return max(filter(worth.__contains__, probes), key=worth.__getitem__, default=None)

    def _sums(self, scope: list[int], values: dict[int, float]) -> dict[int, float]:
        """For each skill, about the sum over it and those beneath it."""
        sums: dict[int, float] = {}
        total = 0.0
        for number in scope:
            links = self._graph.below[number]
            # Paths that meet again would count a skill twice.
            beneath = min(sum([sums.get(each, 0.0) for each in links]), total)
            sums[number] = beneath + values.get(number, 0.0)
            total += values.get(number, 0.0)
        return sums

    def _reach(self, scope: list[int]) -> dict[int, float]:
        """A skill with no answer on or above it follows from its prerequisites."""
        reach, _, farther = self._findings
        others = [number for number in scope if number not in reach]
        for number, step in steps(self._graph, others, self._record.level.mean).items():
            if farther is not None and farther[number]:
                reach[number] = 1.0
            else:
                below = [reach.get(each, 1.0) for each in self._graph.below[number]]
                reach[number] = step * min(below, default=1.0)
        return reach

    def _known(self, number: int, reach: float) -> float:
        ratio = math.exp(_evidence(self._states[number])) if number in self._states else 1.0
        within = _chance(ratio * (1 - _FAILED_ANYWAY) / _FAILED_ANYWAY)
        beyond = _chance(ratio * _KNOWN_ANYWAY / (1 - _KNOWN_ANYWAY))
        return reach * within + (1 - reach) * beyond

    @cached_property
    def _practised(self) -> list[int]:
        return self._graph.numbered(self._record.practised)

    @cached_property
    def _states(self) -> dict[int, SkillState]:
        names, state_of = self._graph.names, self._record.state
        return {number: state for number in self._practised if (state := state_of(names[number]))}

    @cached_property
    def _scope(self) -> list[int]:
        """The practised skills and those beneath them, or the nearest of thousands."""
        most = _SCOPE + _SCOPE_A_SKILL * len(self._practised)
        return self._graph.around(reversed(self._practised), most)

    @cached_property
    def _passed(self) -> set[int] | None:
        """The skills beneath a practised one, or None if some lie beyond the scope."""
        passed = set(chain.from_iterable(map(self._graph.below.__getitem__, self._scope)))
        return passed if passed.issubset(self._scope) else None

    @cached_property
    def _findings(self) -> _Findings:
        graph, states, scope = self._graph, self._states, self._scope
        ratios = {n: _ratio(states[n]) for n in scope if n in states}
        reach = propagate(graph, steps(graph, scope, self._record.level.mean), ratios)
        inferred, passed, vouched, doubted = dict[int, float](), set[int](), set[int](), set[int]()
        for number in reversed(scope):
            state, below = states.get(number), graph.below[number]
            # A belief that rests on no right answer is only the prior.
            backed = number in vouched or ratios.get(number, 0) > 1
            if backed and (known := self._known(number, reach[number])) >= SURE:
                vouched.update(below)
                if number in passed and number not in doubted:
                    inferred[number] = known
            passed.update(below)
            stuck = state and state.spinning >= STUCK_AFTER
            if stuck or (number in doubted and not self._catalogue.size_of(graph.names[number])):
                doubted.update(below)
        farther = None
        if edge := vouched - reach.keys():
            farther = graph.beneath(edge).copy()
            farther[list(chain(scope, states, doubted))] = False
        return _Findings(reach, inferred, farther)


def _may_be_inferred(state: SkillState | None) -> bool:
    """A skill that is being taught has to be mastered, and one that once was has its reviews."""
    if state is None:
        return True
    return not state.schedule.stability and state.answers - state.right <= 1 + state.answers // 4


def _evidence(state: SkillState) -> float:
    return MOST if state.mastered else state.evidence


def _ratio(state: SkillState) -> float:
    """The likelihood of a skill's answers if it is within reach, over that if it is not."""
    ratio = math.exp(_evidence(state))
    within = (1 - _FAILED_ANYWAY) * ratio + _FAILED_ANYWAY
    return within / (_KNOWN_ANYWAY * ratio + 1 - _KNOWN_ANYWAY)


def _chance(odds: float) -> float:
    return odds / (1 + odds)
