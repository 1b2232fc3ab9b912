"""A course as a service would run it: live estimates, retraining and promotion."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ingest.log import Log
from models.errors import UserError
from models.interface import Model, Probabilities
from models.live.estimates import Estimates
from models.live.model import Live, ScoredHistories, steps
from models.live.refit import History, groups, play
from models.starter import Starter
from training.contest import ARRIVAL, Contest
from training.evaluation.backtest.arrival import between, learners
from training.promotion import next_training

PUBLISH_EVERY = 20
# Answers are Python objects while they are played, so only so many exist at a time.
_SEGMENT = 50_000

Trainer = Callable[[Log], Model]


class Retraining(NamedTuple):
    answers: int
    activated: bool
    reason: str


class SimulatedCourse:
    """Training takes no time here: no answer arrives while it runs."""

    def __init__(self, log: Log, trainer: Trainer | None, *, learn: bool = True) -> None:
        self.model: Model = Starter()
        self.retrainings: list[Retraining] = []
        self._log = log
        self._trainer = trainer if learn else None
        self._estimates = Estimates.empty(self.model.version) if learn else None
        self._cutoff = 0
        self._states: dict[str, bytes] = {}

    def run(
        self,
        played: Callable[[int], None] = lambda _: None,
        retrained: Callable[[Retraining], None] = lambda _: None,
    ) -> Probabilities:
        """Each answer's chance, in order of arrival. `played` is told how many are done."""
        total, done, due = len(self._log.answers), 0, next_training(0)
        chances = np.empty(total, np.float32)
        while done < total:
            if done == due:
                due = next_training(done)
                if self._trainer:
                    self.retrainings.append(self._retrain(self._trainer, done))
                    retrained(self.retrainings[-1])
            end = min(total, due, done + _SEGMENT)
            for some in self._play(between(self._log, done, end)):
                chances[done : done + len(some)] = some
                done += len(some)
                played(done)
        return chances

    def _play(self, segment: Log) -> Iterator[Probabilities]:
        names, initial = learners(segment), Live(self.model, None).initial_state()
        states = [self._states.get(name, initial) for name in names]
        scored = ScoredHistories(self.model, states, list(segment.histories()))
        self._states.update(zip(names, scored.states, strict=True))
        for some in steps(segment.answers[ARRIVAL].to_numpy().argsort(), PUBLISH_EVERY):
            if self._estimates is None:
                yield scored.base_chances[some]
            else:
                self._estimates, chances = play(self._estimates, scored, some)
                yield chances

    def _retrain(self, trainer: Trainer, answers: int) -> Retraining:
        past, served = between(self._log, 0, answers), Live(self.model, self._estimates)
        contest = Contest(past, served, served_saw=pl.col(ARRIVAL) < self._cutoff)
        try:
            candidate = trainer(contest.to_train_on())
        except UserError as error:
            return Retraining(answers, False, str(error))
        verdict, cutoff = contest.judge(candidate), contest.cutoff
        if verdict.better:
            self.model, self._estimates, self._cutoff = candidate, verdict.estimates, cutoff
            self._replay_states(past)
        return Retraining(answers, verdict.better, verdict.reason)

    def _replay_states(self, past: Log) -> None:
        live, names = Live(self.model, None), iter(learners(past))
        for group in groups(map(History, past.histories())):
            histories = [history.answers for history in group]
            for state in live.advance([live.initial_state()] * len(group), histories):
                self._states[next(names)] = state
