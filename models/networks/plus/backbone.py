"""The first stage: out-of-fold features, and a regularised linear model over them."""

from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor, nn
from torch.nn import functional

from models.networks.base import Answers, State
from models.networks.plus import features as columns
from models.networks.plus.difficulty import TRUST, Difficulties
from models.networks.plus.extras import ON_QUESTION
from models.networks.plus.features import FeatureMaker, Features
from models.networks.ridge import Floats
from models.networks.scan import scan
from models.networks.sequences import Sequences

# Each fold is a fit on nearly the whole log, and a large log misses a part of itself less.
_FOLDS, _FOLDS_IF_LARGE, _LARGE = 8, 3, 2_000_000
# In service a question may be new and a time may be missing, so training has some of each.
_HIDDEN_QUESTIONS = 0.03
_UNTIMED_LEARNERS = 0.04
# Precisions of the priors on the weights of standardised features. A small log can pay for the
# main ones and little else.
_MAIN_PRECISION, _LOGIT_PRECISION, _SLOPE_PRECISION = 10.0, 300.0, 150.0
# A right answer always leaves a logit this much higher than a wrong one.
MIN_SLOPE = 0.02
_MAX_ITERATIONS = 60


def out_of_fold(maker: FeatureMaker, everyone: Sequences, training: int, seed: int) -> Tensor:
    """Packed `Features` for every answer. Leaves `maker` with the tables of all learners.

    Each learner's features come from question tables that were fitted again without them. A table
    that held an answer's own result would look better in training than it is in service.
    """
    random = np.random.default_rng(seed)
    lengths = np.diff(everyone.starts)
    count = _FOLDS if len(everyone) < _LARGE else _FOLDS_IF_LARGE
    folds = np.full(len(lengths), count)  # The last is the stopping learners.
    folds[:training] = random.permutation(training) % count
    untimed = (random.random(len(lengths)) < _UNTIMED_LEARNERS) & (folds < count)
    everyone = replace(everyone, times=np.where(untimed.repeat(lengths), np.nan, everyone.times))
    measured = everyone
    if maker.extras:
        measured = replace(everyone, extras=maker.extras.fit(torch.tensor(everyone.extras)).numpy())

    def advance(state: State, answers: Answers) -> tuple[Tensor, State]:
        features, state = maker.advance(state, answers)
        return torch.cat(features, -1), state

    # The fit and the features each take about 100 bytes an answer, so they are not held together.
    difficulties = Difficulties(measured, maker.tags, maker.places)
    without = {
        fold: difficulties.on((folds != fold).repeat(lengths)).tables() for fold in np.unique(folds)
    }
    of_all = difficulties.tables()
    del difficulties, measured

    packed = torch.empty(len(everyone), sum(maker.widths), dtype=torch.float16)
    for fold, tables in without.items():
        if fold < count:
            tables.questions[random.random(len(maker.tags)) < _HIDDEN_QUESTIONS] = 0
        maker.use(tables)
        known = tables.questions[everyone.item_question, TRUST] > 0
        seen = replace(everyone, item_question=everyone.item_question * known)
        for places, found in scan(seen, np.flatnonzero(folds == fold), maker.empty, advance):
            packed[places] = found.half()
    maker.use(of_all)
    return packed


def rising(outputs: Tensor, last: Tensor) -> Tensor:
    """The logit (..., 1), from outputs (..., 2) that are blind to the last residual (..., 1)."""
    logit, slope = outputs.split_with_sizes([1, 1], -1)
    return logit + last * (functional.softplus(slope) + MIN_SLOPE)


class Scaler(nn.Module):
    """Standardises features, and keeps them in the range that training saw."""

    low: Tensor
    high: Tensor
    shift: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        for name in ("low", "high", "shift", "scale"):
            self.register_buffer(name, torch.zeros(width))

    def fit(self, values: Tensor) -> None:
        self.low, self.high = values.aminmax(dim=0)
        # A rare feature is not blown up.
        self.shift, self.scale = values.mean(0), 1 / values.std(0).clamp(min=0.1)

    def forward(self, values: Tensor) -> Tensor:
        return self.standardised(values.maximum(self.low).minimum(self.high))

    def standardised(self, values: Tensor) -> Tensor:
        return (values - self.shift) * self.scale

    def bounded(self, rows: Tensor) -> Tensor:
        """The first half of `forward`, on (..., width, N)."""
        return rows.maximum(self.low.unsqueeze(1)).minimum(self.high.unsqueeze(1))


class Backbone(nn.Module):
    """The extras have a linear model of their own, which counts as far as they were given.

    Nothing else is fitted with a learner's extras, so a learner without any loses nothing.
    """

    def __init__(self, of_question: int, of_extras: int) -> None:
        super().__init__()
        self.scale_question, self.scale_learner = Scaler(of_question), Scaler(columns.OF_LEARNER)
        self.of_question = nn.Linear(of_question, 2, bias=False).requires_grad_(False)
        self.of_learner = nn.Linear(columns.OF_LEARNER, 2).requires_grad_(False)
        self.takes_extras = of_extras > 0
        if self.takes_extras:
            self.scale_extras = Scaler(of_extras)
            products = ON_QUESTION.stop - ON_QUESTION.start
            width = of_question + columns.OF_LEARNER + of_extras + products
            self.of_all = nn.Linear(width, 2).requires_grad_(False)

    def scaled(self, features: Features) -> Features:
        return features._replace(
            question=self.scale_question(features.question),
            learner=self.scale_learner(features.learner),
        )

    def forward(self, scaled: Features) -> Tensor:
        outputs: Tensor = self.of_question(scaled.question) + self.of_learner(scaled.learner)
        return outputs

    def of_extras(self, scaled: Features) -> Tensor:
        """What the extras add to the outputs. They also take weight off the other features."""
        outputs: Tensor = self.of_all(self._all(scaled)) * scaled.extras[..., -1:]
        return outputs

    def fit(self, features: Features, correct: Tensor) -> None:
        """From features with one row an answer."""
        self.scale_question.fit(features.question)
        self.scale_learner.fit(features.learner)
        scaled, width = self.scaled(features), self.of_question.in_features
        main = [columns.LEVEL, columns.SKILL_PRACTICE, columns.SKILL_RESIDUAL]
        main.append(width + columns.OVERALL_RESIDUAL)
        design = torch.cat([scaled.question, scaled.learner], 1)
        weights, bias = _solve(design, main, features.last, correct)
        self.of_question.weight.copy_(weights[:width].T)
        self.of_learner.weight.copy_(weights[width:].T)
        self.of_learner.bias.copy_(bias)
        if self.takes_extras:
            self.scale_extras.fit(features.extras)
            start, presence = self(scaled), features.extras[:, -1:]
            weights, bias = _solve(self._all(scaled), main, features.last, correct, start, presence)
            self.of_all.weight.copy_(weights.T)
            self.of_all.bias.copy_(bias)

    def _all(self, scaled: Features) -> Tensor:
        learner = scaled.learner * torch.ones_like(scaled.question[..., :1])
        extras = self.scale_extras(scaled.extras)
        # The surer a learner is to be right, the more an earlier slow answer tells.
        products = extras[..., ON_QUESTION] * (self(scaled)[..., :1] - self.of_learner.bias[0])
        return torch.cat([scaled.question, learner, extras, products], -1)


def _solve(
    design: Tensor,
    main: list[int],
    last: Tensor,
    correct: Tensor,
    start: Tensor | float = 0,
    share: Tensor | float = 1,
) -> tuple[Tensor, Tensor]:
    """The weights (F, 2) and bias of outputs, of which each answer adds its `share` to `start`."""
    precisions = torch.tensor([_LOGIT_PRECISION, _SLOPE_PRECISION]).repeat(design.shape[1], 1)
    precisions[main, 0] = _MAIN_PRECISION
    # Many features say nearly the same, so the search runs along whitened axes.
    curvature = 0.2 * design.T @ design + precisions[:, 0].diag()
    values, axes = torch.linalg.eigh(curvature / len(design))
    axes = axes * values.rsqrt()
    pace = torch.tensor([1.0, 4.0])  # The slope's loss is flatter.

    def solution(found: Tensor) -> tuple[Tensor, Tensor]:
        pairs = found.float().view(-1, 2)
        return axes @ pairs[1:] * pace, 2 * pairs[0] * pace

    def objective(point: Floats) -> tuple[float, Floats]:
        found = torch.tensor(point, requires_grad=True)
        weights, bias = solution(found)
        logits = rising(start + share * (design @ weights + bias), last).squeeze(-1)
        loss = functional.binary_cross_entropy_with_logits(logits, correct)
        loss = loss + ((precisions * weights**2).sum() + bias.square().sum()) / 2 / len(design)
        return loss.item(), torch.autograd.grad(loss, found)[0].numpy()

    zeros, options = np.zeros(2 * len(axes) + 2), {"maxiter": _MAX_ITERATIONS, "ftol": 1e-6}
    best = minimize(objective, zeros, method="L-BFGS-B", jac=True, options=options)
    return solution(torch.tensor(best.x))
