"""Tag vectors, and the similarity S of Eq. 2 that follows from them."""

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from d2ia_tf.errors import InputError

VECTOR_WIDTH = 50  # the paper's GloVe width; DIA's cost grows with its square
_ROUNDING = 1e-6


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros(vectors.shape), where=lengths > 0)


def narrowed(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors of at most `VECTOR_WIDTH` columns, with the cosines kept as well as that width allows."""
    vectors = unit_rows(vectors)
    if vectors.shape[1] <= VECTOR_WIDTH:
        return vectors
    axes = np.linalg.svd(vectors, full_matrices=False)[2][:VECTOR_WIDTH]
    return unit_rows(vectors @ axes.T)


def factor_of_vectors(vectors: np.ndarray) -> np.ndarray:
    """Eq. 2 as Phi, with Phi Phi^T = 1/2 + cos/2. A tag without a vector gets a row of zeros."""
    has_vector = vectors.any(axis=1, keepdims=True)
    return np.hstack([has_vector, vectors]) / np.sqrt(2)


def split_similarity(similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Recovers the tag vectors (up to rotation) and the factor Phi from a given S."""
    if not np.isfinite(similarity).all() or not np.allclose(similarity, similarity.T, atol=_ROUNDING):
        raise InputError("the similarity matrix must be finite and symmetric")
    if not np.allclose(np.diag(similarity), 1, atol=1e-4):
        raise InputError("the similarity matrix must have ones on its diagonal")
    linked = np.flatnonzero((np.abs(similarity) > 1e-9).sum(axis=1) > 1)
    block = similarity[np.ix_(linked, linked)]
    if (lowest := np.linalg.eigvalsh(block).min(initial=0)) < -_ROUNDING:
        raise InputError(f"the similarity matrix is not positive semi-definite (eigenvalue {lowest:.3g})")

    def root(matrix: np.ndarray) -> np.ndarray:
        values, axes = np.linalg.eigh(matrix)
        kept = np.flatnonzero(values > _ROUNDING)[::-1]
        rows = np.zeros((len(similarity), max(len(kept), 1)))
        rows[linked, : len(kept)] = axes[:, kept] * np.sqrt(values[kept])
        return rows

    return unit_rows(root(2 * block - 1)[:, :VECTOR_WIDTH]), root(block)


def cooccurrence_vectors(labels: sparse.csr_array) -> np.ndarray:
    """Vectors from the leading eigenvectors of the tags' positive pointwise mutual information."""
    counted = labels.astype(np.float64)
    together = (counted.T @ counted).tocoo()
    alone = together.diagonal()
    lift = together.data * labels.shape[0] / (alone[together.row] * alone[together.col])
    # The added one keeps a tag that is on every image from having no vector.
    together.data = np.maximum(np.log(lift), 0) + (together.row == together.col)
    if len(alone) <= 10 * VECTOR_WIDTH:
        values, axes = np.linalg.eigh(together.toarray())
    else:
        values, axes = linalg.eigsh(together.tocsr(), VECTOR_WIDTH, which="LA", v0=np.ones(len(alone)))
    vectors = (axes * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :VECTOR_WIDTH]
    vectors[np.linalg.norm(vectors, axis=1) < _ROUNDING] = 0
    return unit_rows(vectors)


def borrow_missing(vectors: np.ndarray, labels: sparse.csr_array) -> np.ndarray:
    """Gives each tag without a vector the mean vector of the tags that it occurs with."""
    vectors = unit_rows(vectors)
    missing = np.flatnonzero(~vectors.any(axis=1))
    counted = labels.astype(np.float64)
    vectors[missing] = unit_rows((counted[:, missing].T @ counted) @ vectors)
    return vectors
