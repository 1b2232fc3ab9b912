"""A regularised linear model over the features, which the network only corrects."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.plus.evidence import MAIN, OF_LEARNER, OF_QUESTION, Features

# Precisions of the priors on the weights of standardised features. A small log can pay for the
# main ones and little else.
_MAIN_PRECISION, _LOGIT_PRECISION, _SLOPE_PRECISION = 10.0, 300.0, 150.0
# A right answer always leaves a logit this much higher than a wrong one.
_MIN_SLOPE = 0.02
_MAX_ITERATIONS = 60


def rising(outputs: Tensor, last: Tensor) -> Tensor:
    """The logit, from outputs (B, N, 2) that are blind to the last residual (B, N, 1)."""
    logit, slope = outputs.permute(outputs.ndim - 1, *range(outputs.ndim - 1)).unbind()
    return logit + last.squeeze(-1) * (functional.softplus(slope) + _MIN_SLOPE)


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
        return (values.maximum(self.low).minimum(self.high) - self.shift) * self.scale


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scale_question, self.scale_learner = Scaler(OF_QUESTION), Scaler(OF_LEARNER)
        self.of_question = nn.Linear(OF_QUESTION, 2, bias=False).requires_grad_(False)
        self.of_learner = nn.Linear(OF_LEARNER, 2).requires_grad_(False)

    def scaled(self, features: Features) -> Features:
        return features._replace(
            question=self.scale_question(features.question),
            learner=self.scale_learner(features.learner),
        )

    def forward(self, scaled: Features) -> Tensor:
        outputs: Tensor = self.of_question(scaled.question) + self.of_learner(scaled.learner)
        return outputs

    def fit(self, features: Features, correct: Tensor) -> None:
        """From features with one row an answer."""
        self.scale_question.fit(features.question)
        self.scale_learner.fit(features.learner)
        scaled = self.scaled(features)
        design = torch.cat([scaled.question, scaled.learner], 1)
        precisions = torch.tensor([_LOGIT_PRECISION, _SLOPE_PRECISION]).repeat(design.shape[1], 1)
        precisions[MAIN, 0] = _MAIN_PRECISION
        # Many features say nearly the same, so the search runs along whitened axes.
        curvature = 0.2 * design.T @ design + precisions[:, 0].diag()
        values, axes = torch.linalg.eigh(curvature / len(design))
        axes = axes * values.rsqrt()
        pace = torch.tensor([1.0, 4.0])  # The slope's loss is flatter.
        found = torch.zeros(design.shape[1] + 1, 2, requires_grad=True)
        search = torch.optim.LBFGS(
            [found], max_iter=_MAX_ITERATIONS, tolerance_change=1e-6, line_search_fn="strong_wolfe"
        )

        def solution() -> tuple[Tensor, Tensor]:
            return axes @ found[1:] * pace, 2 * found[0] * pace

        def objective() -> Tensor:
            search.zero_grad()
            weights, bias = solution()
            logits = rising(design @ weights + bias, features.last)
            loss = functional.binary_cross_entropy_with_logits(logits, correct)
            loss = loss + ((precisions * weights**2).sum() + bias.square().sum()) / 2 / len(design)
            loss.backward()  # type: ignore[no-untyped-call]
            return loss.detach()

        search.step(objective)  # type: ignore[no-untyped-call]
        weights, bias = (part.detach() for part in solution())
        self.of_question.weight.copy_(weights[:OF_QUESTION].T)
        self.of_learner.weight.copy_(weights[OF_QUESTION:].T)
        self.of_learner.bias.copy_(bias)
