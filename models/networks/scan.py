"""Run counters over whole histories, to fit a model on what they give."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from models.networks.base import Answers, State
from models.networks.sequences import Sequences
from models.runtime.blocks import exact_blocks
from models.vocabulary import Indices

# Counters compare each answer of a block with every other, so a block is short and wide.
_ROWS, _STEPS, _CELLS = 256, 32, 4096


@torch.no_grad()
def scan(
    sequences: Sequences,
    learners: Indices,
    empty: Callable[[int], State],
    advance: Callable[[State, Answers], tuple[Tensor, State]],
) -> Iterator[tuple[Indices, Tensor]]:
    """The places (B, T) of the answers of `learners`, a block at a time, and their features."""
    lengths = np.diff(sequences.starts)
    learners = learners[np.argsort(lengths[learners], kind="stable")]
    for first in range(0, len(learners), _ROWS):
        group = learners[first : first + _ROWS]
        sizes, state = lengths[group], empty(len(group))
        offsets = sequences.starts[group] - (sizes.cumsum() - sizes)
        for rows, places in exact_blocks(sizes.tolist(), _ROWS, _STEPS, _CELLS):
            places = places + offsets[rows, None]
            features, advanced = advance(
                {name: part[rows] for name, part in state.items()}, Answers.at(sequences, places)
            )
            for name, part in advanced.items():
                state[name][rows] = part
            yield places, features
