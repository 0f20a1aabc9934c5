"""The sparse neighbour graphs that ML-MG smooths over: of images by their features, of tags by their use."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from tqdm import tqdm

from d2ia_tf.semantics.metrics import ratio

_CELLS_PER_BLOCK = 2**22


def image_graph(features: np.ndarray, neighbours: int = 20, bandwidth_neighbour: int = 7) -> sparse.csr_array:
    """Links each image i to its nearest j by exp(-|x_i - x_j|^2 / (s_i s_j)).

    s_i is the distance to i's `bandwidth_neighbour`, so the weights do not depend on the features' scale.
    """
    # Centred and shrunk first, or float32 would lose the distances to a large offset or overflow.
    points = features - features.mean(axis=0, dtype=np.float64).astype(features.dtype)
    points /= max(points.max(), -points.min()) or 1
    lengths = np.einsum("ij,ij->i", points, points)

    def squared_distances(rows: slice) -> np.ndarray:
        return lengths[rows, None] + lengths - 2 * points[rows] @ points.T

    nearest, squares = _nearest(squared_distances, len(points), neighbours)
    # Copies of one photo are at distance 0 but for rounding, and must not set a bandwidth of 0.
    rounding = 1e-5 * (lengths.mean() or 1)
    squares = np.where(squares > rounding, squares, 0)
    bandwidth = np.sqrt(squares[:, :bandwidth_neighbour].max(axis=1, initial=rounding))
    return _undirected(nearest, np.exp(-squares / (bandwidth[:, None] * bandwidth[nearest])))


def tag_graph(labels: sparse.csr_array, neighbours: int = 10) -> sparse.csr_array:
    """Links each tag to those that it occurs with most, by the cosine of their columns of `labels`."""
    counted = labels.astype(np.float64)
    unit = (counted @ sparse.diags_array(_inverse_root(counted.sum(axis=0)))).T.tocsr()
    nearest, negated = _nearest(lambda rows: -(unit[rows] @ unit.T).toarray(), unit.shape[0], neighbours)
    return _undirected(nearest, -negated)


def normalised_laplacian(graph: sparse.csr_array) -> sparse.csr_array:
    """I - D^-1/2 W D^-1/2, whose eigenvalues lie in [0, 2]. A node without links gets a row of zeros."""
    return sparse.csr_array(csgraph.laplacian(graph, normed=True))


def _nearest(
    distances: Callable[[slice], np.ndarray], count: int, neighbours: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's nearest others and their distances, nearest first, from a block of rows at a time."""
    neighbours = min(neighbours, count - 1)
    nearest, found = np.zeros((count, neighbours), np.int32), np.zeros((count, neighbours))
    size = max(1, _CELLS_PER_BLOCK // count)
    for start in tqdm(range(0, count, size), "neighbours", leave=False, disable=None, delay=2):
        rows = slice(start, start + size)
        block = distances(rows)
        np.fill_diagonal(block[:, rows], np.inf)
        columns = np.argpartition(block, neighbours)[:, :neighbours]
        columns = np.take_along_axis(columns, np.take_along_axis(block, columns, 1).argsort(), 1)
        nearest[rows], found[rows] = columns, np.take_along_axis(block, columns, 1)
    return nearest, found


def _undirected(nearest: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    count, neighbours = nearest.shape
    starts = neighbours * np.arange(count + 1)
    directed = sparse.csr_array((weights.ravel(), nearest.ravel(), starts), shape=(count, count))
    return directed.maximum(directed.T)


def _inverse_root(values: np.ndarray) -> np.ndarray:
    return ratio(np.ones(len(values)), np.sqrt(values))
