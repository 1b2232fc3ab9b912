"""Many sums and multiples as one matrix product, since a small call's time follows its nodes."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

# The slopes are measured over a long way, so that a large offset costs them no precision.
_FAR = 1024.0

Formula = Callable[..., Sequence[Tensor]]


class Affine(nn.Module):
    """Does what `formula` does, which must be affine, to parts (..., width, N) of these widths.

    `formula` is called once, with parts (N, width), and its results are the rows of a matrix.
    """

    weight: Tensor
    bias: Tensor

    def __init__(self, formula: Formula, widths: Sequence[int]) -> None:
        super().__init__()
        points = torch.cat([torch.zeros(1, sum(widths)), _FAR * torch.eye(sum(widths))])
        with torch.no_grad():
            parts = formula(*points.split_with_sizes(list(widths), -1))
        found, self.widths = torch.cat(list(parts), -1).T, [part.shape[-1] for part in parts]
        self.register_buffer("weight", (found[:, 1:] - found[:, :1]) / _FAR, persistent=False)
        self.register_buffer("bias", found[:, :1].clone(), persistent=False)

    def forward(self, *parts: Tensor) -> Sequence[Tensor]:
        values = torch.cat(parts, -2) if len(parts) > 1 else parts[0]
        if values.ndim == 2:
            found = torch.addmm(self.bias, self.weight, values)
        else:
            found = self.weight @ values + self.bias
        return found.split_with_sizes(self.widths, -2) if len(self.widths) > 1 else [found]


def flipped(values: Tensor) -> Tensor:
    """`values.mT`, which the exporter lacks."""
    return values.transpose(-1, -2)
