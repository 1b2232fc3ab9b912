"""Which questions read alike: nearest neighbours by tf-idf, with no N x N matrix."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

NEIGHBOURS = 10
_MAX_CHARACTERS = 2000
# Neighbours are sought through each question's heaviest terms, among a sample of the questions
# that have each term, so the work for one question does not grow with the bank.
_TERMS_PER_QUESTION = 64
_QUESTIONS_PER_TERM = 64
_QUESTIONS_AT_A_TIME = 512


def similar_texts(texts: Sequence[str | None], seed: int) -> sparse.csr_array:
    """(N, N), with the cosine of each text to its nearest others. One that is missing has none."""
    vectors = _tf_idf(texts)
    blocks = [
        slice(first, first + _QUESTIONS_AT_A_TIME)
        for first in range(0, len(texts), _QUESTIONS_AT_A_TIME)
    ]
    heaviest = sparse.vstack([_largest(vectors[block], _TERMS_PER_QUESTION) for block in blocks])
    by_term = heaviest.T.tocsr()
    by_term = _largest(
        by_term, _QUESTIONS_PER_TERM, np.random.default_rng(seed).random(by_term.nnz)
    )
    rows = []
    for block in blocks:
        scores = heaviest[block] @ by_term
        scores.data[scores.indices == scores.tocoo().row + block.start] = 0
        scores.eliminate_zeros()
        nearest = _largest(scores, NEIGHBOURS).tocoo()
        nearest.data = (vectors[nearest.row + block.start] * vectors[nearest.col]).sum(1)
        rows.append(nearest.tocsr())
    return sparse.vstack(rows)


def _tf_idf(texts: Sequence[str | None]) -> sparse.csr_array:
    """Terms are runs of two or three characters, so a script needs no spaces between its words."""
    counter = HashingVectorizer(
        analyzer="char_wb", ngram_range=(2, 3), alternate_sign=False, norm=None, dtype=np.float32
    )
    counts = counter.transform((text or "")[:_MAX_CHARACTERS] for text in texts)
    return sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts))


def _largest(
    matrix: sparse.csr_array, count: int, by: NDArray[np.float64] | None = None
) -> sparse.csr_array:
    """Each row's `count` entries that are largest, or largest in `by`. Both lie from 0 to 1."""
    entries = matrix.tocoo()
    order = np.argsort(2.0 * entries.row - (entries.data if by is None else by), kind="stable")
    kept = order[np.arange(len(order)) - matrix.indptr[entries.row] < count]
    return sparse.csr_array(
        (entries.data[kept], (entries.row[kept], entries.col[kept])), shape=matrix.shape
    )
