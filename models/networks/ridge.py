"""Logistic regression on a sparse design, with a Gaussian prior on each weight."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from models.vocabulary import Indices

Floats = NDArray[np.float64]
Design = Any  # scipy's sparse arrays have no types.


def one_hot(groups: Indices, count: int) -> Design:
    starts = np.arange(len(groups) + 1, dtype=np.int32)
    return sparse.csr_array(
        (np.ones(len(groups)), groups.astype(np.int32), starts), (len(groups), count)
    )


def by_skill(skills: Indices, values: NDArray[Any], count: int) -> Design:
    """A column for each skill, from padded tags (N, K) and a value for each."""
    rows, places = skills.nonzero()
    return sparse.csr_array(
        (values[rows, places], (rows, skills[rows, places])), (len(skills), count), np.float64
    )


def newton_step(
    design: Design, residuals: Floats, variances: Floats, weights: Floats, precisions: Floats
) -> Floats:
    """The change in `weights`, given each row's sums of y - p and of p (1 - p)."""
    # The Hessian is never built: with a row for each learner and skill set, it takes gigabytes.
    shape, transposed = (len(weights),) * 2, design.T
    diagonal = design.power(2).T @ variances + precisions
    hessian = LinearOperator(
        shape, lambda x: transposed @ (variances * (design @ x)) + precisions * x, dtype=np.float64
    )
    preconditioner = LinearOperator(shape, lambda x: x / diagonal, dtype=np.float64)
    gradient = transposed @ residuals - precisions * weights
    step, _ = cg(hessian, gradient, rtol=5e-3, M=preconditioner)
    return np.asarray(step)
