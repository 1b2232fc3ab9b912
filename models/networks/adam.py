"""AdamW by torch's functional form: its optimizer classes import its compiler, for about 1 s."""

from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class AdamW:
    """Each group is some weights and their decay."""

    def __init__(
        self, groups: list[tuple[Iterable[Tensor], float]], rate: float, beta2: float = 0.999
    ) -> None:
        self._groups = [([_slots(weight) for weight in group], decay) for group, decay in groups]
        self._update = partial(
            adamw,
            lr=rate,
            beta1=0.9,
            beta2=beta2,
            eps=1e-8,
            fused=True,
            amsgrad=False,
            maximize=False,
        )

    @torch.no_grad()
    def step(self) -> None:
        """Follow the gradients, and clear them."""
        for group, decay in self._groups:
            if rows := [(row[0].grad, *row) for row in group if row[0].grad is not None]:
                gradients, weights, means, squares, steps = map(list, zip(*rows, strict=True))
                self._update(weights, gradients, means, squares, [], steps, weight_decay=decay)
                for weight in weights:
                    weight.grad = None


def _slots(weight: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The weight, the means of its gradient and of that squared, and its count of steps."""
    return weight, torch.zeros_like(weight), torch.zeros_like(weight), weight.new_zeros(())
