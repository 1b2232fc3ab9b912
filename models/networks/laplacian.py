"""qDKT's penalty on differing predictions for similar questions, with no N x N matrix."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from models.networks.similarity import similar_texts
from models.vocabulary import Indices

# A tag that nearly every question has, beside rarer ones, joins nearly all groups. Past this many
# neighbours, a group keeps a weighted sample of them, which leaves the penalty unbiased.
MAX_NEIGHBOURS = 256
_GROUPS_AT_A_TIME = 256
_TINY = 1e-12


class Laplacian(nn.Module):
    """A weighted graph over questions, stored as a graph over groups of alike questions.

    `groups` (N,) gives each question's group. `weights` (G, G) is symmetric, and holds the
    similarity of any question of one group to any other question of the other, or of the same.
    """

    groups: Tensor
    members: Tensor
    starts: Tensor
    weights: Tensor
    degrees: Tensor

    def __init__(self, groups: Indices, weights: sparse.csr_array) -> None:
        super().__init__()
        sizes = np.bincount(groups, minlength=weights.shape[0])
        degrees = (weights @ sizes)[groups]
        # The ordered pairs of two different questions, by weight.
        self.pairs = float(degrees.sum() - weights.diagonal() @ sizes)
        edges = weights.tocoo()
        with torch.sparse.check_sparse_tensor_invariants():  # type: ignore[no-untyped-call]
            matrix = torch.sparse_coo_tensor(
                torch.tensor(np.stack(edges.coords)), edges.data, edges.shape, dtype=torch.float32
            )
        self.register_buffer("groups", torch.tensor(groups), persistent=False)
        self.register_buffer("members", self.groups.argsort(stable=True), persistent=False)
        self.register_buffer("starts", torch.tensor(sizes.cumsum() - sizes), persistent=False)
        self.register_buffer("weights", matrix.coalesce(), persistent=False)
        self.register_buffer("degrees", torch.tensor(degrees[:, None]).float(), persistent=False)

    @classmethod
    def of_skills(cls, tags: Indices, seed: int) -> Self:
        """Questions are joined if they share a skill. `tags` is (N, K), sorted and padded by 0."""
        tag_sets, groups = np.unique(tags, axis=0, return_inverse=True)
        group, place = np.nonzero(tag_sets)
        membership = sparse.csr_array(
            (np.ones(len(group)), (group, tag_sets[group, place])),
            shape=(len(tag_sets), tags.max() + 1),
        )
        random = np.random.default_rng(seed)
        weights = sparse.vstack(
            [
                _thinned(membership[first : first + _GROUPS_AT_A_TIME] @ membership.T, random)
                for first in range(0, len(tag_sets), _GROUPS_AT_A_TIME)
            ]
        )
        return cls(groups, (weights + weights.T) / 2)

    @classmethod
    def of_texts(cls, texts: Sequence[str | None], seed: int) -> Self:
        """Each question is joined to those that read most like it, by their tf-idf similarity."""
        similarity = similar_texts(texts, seed)
        return cls(np.arange(len(texts)), (similarity + similarity.T) / 2)

    @torch.no_grad()
    def smooth(self, rows: Tensor, share: float) -> None:
        """Move each of `rows` (N, H) a share of the way to its neighbours' mean.

        That is a step down the gradient of `forward`, over each question's degree.
        """
        means = self._neighbours(rows).div_(self.degrees.clamp(min=_TINY))
        rows.lerp_(means, share * (self.degrees > 0))

    def forward(self, y: Tensor) -> Tensor:
        """Equation 10, the sum of w_ij (y_i - y_j)^2 over all i and j, for each column of y (N, P).

        It equals 2 y'Ly, since the double sum counts each edge twice; equation 13 omits the 2.
        """
        with torch.no_grad():
            laplacian_y = self.degrees * y - self._neighbours(y)
        # L is symmetric, so the gradient of y'Ly is 2Ly: twice what the line below alone gives.
        half = (y * laplacian_y).sum(0)
        return 2 * (2 * half - half.detach())

    def _neighbours(self, y: Tensor) -> Tensor:
        """Ay: the weighted sum of the rows of each question's neighbours."""
        sums = embedding_bag(self.members, y.detach(), self.starts, mode="sum")
        return (self.weights @ sums).index_select(0, self.groups)


def _thinned(shared: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
    """Ones where groups share a skill, sampled in the rows that have too many."""
    counts = np.diff(shared.indptr)
    chance = np.repeat(MAX_NEIGHBOURS / np.maximum(counts, MAX_NEIGHBOURS), counts)
    shared.data = (random.random(len(chance)) < chance) / chance
    shared.eliminate_zeros()
    return shared.copy()  # A copy lets go of the room that the dropped edges took.
