"""Each learner's features, made with question tables that never saw that learner.

A table that held an answer's own result would look better in training than it is in service.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from models.networks.base import Answers, State
from models.networks.plus.difficulty import TRUST, Difficulties
from models.networks.plus.evidence import AWAY, OF_LEARNER, OF_QUESTION, Evidence
from models.networks.scan import scan
from models.sequences import Sequences
from models.vocabulary import Indices

_FOLDS = 8
# In service a question may be new and a time may be missing, so training has some of each.
_HIDDEN_QUESTIONS = 0.03
_UNTIMED_LEARNERS = 0.04


def out_of_fold(
    evidence: Evidence, tags: Indices, everyone: Sequences, training: int, seed: int
) -> Tensor:
    """Packed `Features` for every answer. Leaves `evidence` with the tables of all learners."""
    random = np.random.default_rng(seed)
    lengths = np.diff(everyone.starts)
    folds = np.full(len(lengths), _FOLDS)  # The last is the stopping learners.
    folds[:training] = random.permutation(training) % _FOLDS
    untimed = (random.random(len(lengths)) < _UNTIMED_LEARNERS) & (folds < _FOLDS)
    everyone = replace(everyone, times=np.where(untimed.repeat(lengths), np.nan, everyone.times))

    def advance(state: State, answers: Answers) -> tuple[Tensor, State]:
        features, state = evidence.advance(state, answers)
        return torch.cat(features, -1), state

    difficulties = Difficulties(everyone, tags)
    packed = torch.empty(len(everyone), OF_QUESTION + OF_LEARNER + 1 + AWAY, dtype=torch.float16)
    for fold in np.unique(folds):
        tables = difficulties.tables((folds != fold).repeat(lengths))
        if fold < _FOLDS:
            tables.questions[random.random(len(tags)) < _HIDDEN_QUESTIONS] = 0
        evidence.use(tables)
        known = tables.questions[everyone.item_question, TRUST] > 0
        seen = replace(everyone, item_question=everyone.item_question * known)
        for places, found in scan(seen, np.flatnonzero(folds == fold), evidence.empty, advance):
            packed[places] = found.half()
    evidence.use(difficulties.tables(np.ones(len(everyone), np.bool_)))
    return packed
