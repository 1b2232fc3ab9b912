"""Questions in order of difficulty, as arrays, from which a search takes its shortlist."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from models.live.model import Live
from tutoring.catalogue import Catalogue, Members, Origin

_SCORED_AT_ONCE = 4096
# Ranking more questions than this would hold up a batch of requests.
_QUICK = 2048
_GROWTH, _QUESTIONS_AN_ANSWER = 1.1, 4
_LEAST_SECONDS, _SECONDS_A_QUESTION = 30, 0.0005


class NotRankedError(Exception):
    """The ranking would take long to make, and the caller cannot wait."""


class Ranking(NamedTuple):
    """A step holds the questions that the model cannot tell apart, since they are new to it."""

    members: Members
    order: NDArray[np.intp]  # of the members, hardest first
    starts: NDArray[np.intp]  # (steps + 1,) in `order`
    logits: NDArray[np.float64]  # (steps,) of a new learner's success, rising


@dataclass
class _Held:
    logits: NDArray[np.float32]  # in the order of the members
    ranking: Ranking
    version: str
    basis: tuple[int, float]
    # It is outdated once the live estimates rest on this many answers, or on any more by this time.
    enough: float
    expires: float
    renewed_by: float = 0

    def covers(self, catalogue: Catalogue, skill: str | None) -> bool:
        return self.ranking.members is catalogue.members(skill)

    def holds(self, model: Live) -> bool:
        basis = _basis(model)
        # Estimates that differ without having more answers have been refitted after a correction.
        grown = self.basis[0] < basis[0] <= self.enough and time.monotonic() < self.expires
        return self.version == model.version and (basis == self.basis or grown)


class Rankings:
    """A process's, by catalogue and skill. They only guide a search, so they may lag.

    They leave memory with their catalogue, whose footprint counts them.
    """

    def __init__(self) -> None:
        self._held: WeakKeyDictionary[Origin, dict[str | None, _Held]] = WeakKeyDictionary()
        self._making: WeakValueDictionary[tuple[Origin, str | None], Lock] = WeakValueDictionary()
        self._lock = Lock()

    def get(self, model: Live, catalogue: Catalogue, skill: str | None, *, wait: bool) -> Ranking:
        """Of a skill's questions in use, or of all."""
        by_skill = self._held.setdefault(catalogue.origin, {})
        slow = catalogue.size_of(skill) > _QUICK
        held = by_skill.get(skill)
        if slow and not wait:
            if not held or held.version != model.version or not held.covers(catalogue, skill):
                raise NotRankedError
            if not held.holds(model) and time.monotonic() > held.renewed_by:
                # One request leaves its batch to renew it, and the others go on with it meanwhile.
                held.renewed_by = time.monotonic() + _LEAST_SECONDS
                raise NotRankedError
            return held.ranking
        if held and held.holds(model) and held.covers(catalogue, skill):
            return held.ranking
        with self._lock:
            making = self._making.setdefault((catalogue.origin, skill), Lock())
        with making:
            held = by_skill.get(skill)
            return self._renew(
                skill, model, catalogue, held if held and held.holds(model) else None
            )

    def _renew(
        self, skill: str | None, model: Live, catalogue: Catalogue, old: _Held | None
    ) -> Ranking:
        """It scores only the questions that `old` lacks."""
        members = catalogue.members(skill)
        if old and old.ranking.members is members:
            return old.ranking
        size = len(members.ids)
        logits, new = np.empty(size, np.float32), np.arange(size)
        basis = _basis(model)
        # A larger catalogue is renewed less often, which bounds the share of time that this takes.
        whole = catalogue.size_of(None)
        enough = max(_GROWTH * basis[0], basis[0] + whole // _QUESTIONS_AN_ANSWER)
        expires = time.monotonic() + max(_LEAST_SECONDS, _SECONDS_A_QUESTION * whole)
        if old and len(old.logits):
            places = old.ranking.members.positions.searchsorted(members.positions)
            places = places.clip(0, len(old.logits) - 1)
            same = (old.ranking.members.ids[places] == members.ids) & (
                old.ranking.members.tags[places] == members.tags
            )
            logits, new = old.logits[places], np.flatnonzero(~same)
            basis, enough, expires = old.basis, old.enough, old.expires
        for start in range(0, len(new), _SCORED_AT_ONCE):
            some = new[start : start + _SCORED_AT_ONCE]
            asked = members.questions(some)
            logits[some] = logits_of(model.predict([model.initial_state()], [asked])[0])
        held = _Held(logits, _ranked(members, logits), model.version, basis, enough, expires)
        self._held[catalogue.origin][skill] = held
        return held.ranking


def logits_of(chances: Sequence[float] | NDArray[np.floating]) -> NDArray[np.float64]:
    bounded = np.minimum(np.maximum(chances, 1e-6, dtype=np.float64), 1 - 1e-6)
    logits: NDArray[np.float64] = np.log(bounded / (1 - bounded))
    return logits


def _ranked(members: Members, logits: NDArray[np.float32]) -> Ranking:
    order = np.lexsort((members.tags, logits))
    rising, tags = logits[order].astype(np.float64), members.tags[order]
    first = np.ones(len(order), np.bool_)
    first[1:] = (rising[1:] != rising[:-1]) | (tags[1:] != tags[:-1])
    return Ranking(members, order, np.append(np.flatnonzero(first), len(order)), rising[first])


def _basis(model: Live) -> tuple[int, float]:
    """How many answers the live estimates rest on, and the easiness of a typical question."""
    return (model.estimates.answers, model.estimates.course.mean()) if model.estimates else (0, 0)
