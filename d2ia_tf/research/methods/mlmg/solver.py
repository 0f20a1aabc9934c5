"""ML-MG: labels spread over a graph of images and a graph of tags, under the hierarchy.

    minimise  -2 <Y', Z> + a tr(Z^T Lx Z) + b tr(Z Lc Z^T)   over Z in [0, 1], with parent >= child

Z is [images, tags] and holds the untagged images too, so the method is transductive: it scores the images
that it was solved with, and no others.
"""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from tqdm import tqdm

from d2ia_tf.errors import InputError
from d2ia_tf.semantics.hierarchy import Pairs

POSITIVE, NEGATIVE = 100.0, -1.0  # Y': a missing tag may only have been forgotten, so it counts for little
MAX_BYTES = 3 * 2**30  # which leaves TensorFlow and the data set their share of 4 GB
_log = logging.getLogger(__name__)


def check_size(images: int, tags: int, edges: int, features: int, neighbours: int) -> None:
    """Refuses, before any work, a problem whose tables would pass `MAX_BYTES`."""
    per_image = 4 * (6 * tags + 4 * edges + 2 * features) + 100 * neighbours
    if images * per_image > MAX_BYTES:
        raise InputError(
            f"ML-MG keeps a score for every image and tag, and {images:,} images with {tags:,} tags need "
            f"about {images * per_image / 2**30:.1f} GB; the limit is {MAX_BYTES / 2**30:.0f} GB, or "
            f"{MAX_BYTES // per_image:,} such images. The other methods stream, and have no such limit"
        )


@dataclass(frozen=True)
class MlmgProblem:
    labels: sparse.csr_array  # bool [images, tags]; the row of an image to be scored is empty
    image_laplacian: sparse.csr_array  # Lx, normalised
    tag_laplacian: sparse.csr_array  # Lc, normalised
    edges: Pairs  # (child, parent)
    image_smoothing: float = 0.1  # a
    tag_smoothing: float = 0.01  # b

    def __post_init__(self) -> None:
        if not (0 < self.image_smoothing < np.inf and 0 <= self.tag_smoothing < np.inf):
            raise InputError(
                "ML-MG needs image_smoothing > 0 and tag_smoothing >= 0; "
                f"got {self.image_smoothing} and {self.tag_smoothing}"
            )

    @cached_property
    def targets(self) -> np.ndarray:
        """Y', which is 0 for an image without tags."""
        targets = np.where(self.labels.toarray(), np.float32(POSITIVE), np.float32(NEGATIVE))
        targets[self.labels.sum(axis=1) == 0] = 0
        return targets

    def roughness(self, z: np.ndarray) -> np.ndarray:
        """a Lx Z + b Z Lc."""
        roughness = (self.image_smoothing * self.image_laplacian).astype(z.dtype) @ z
        roughness += z @ (self.tag_smoothing * self.tag_laplacian).astype(z.dtype)
        return roughness

    def objective(self, z: np.ndarray) -> float:
        return float(np.sum(z * (self.roughness(z) - 2 * self.targets), dtype=np.float64))


def solve_mlmg(problem: MlmgProblem, iterations: int = 1000, tolerance: float = 1e-4) -> np.ndarray:
    """Z, by the primal-dual splitting of Condat and Vu, until no score moves by `tolerance` in a step.

    Like the authors' ADMM it keeps a price on each edge's child - parent, but a step is only sparse
    products, with no inner solve and no step size to tune.
    """
    if iterations < 1:
        raise InputError(f"ML-MG needs iterations >= 1; got {iterations}")
    excess = _child_minus_parent(problem.edges, problem.labels.shape[1])
    score_step, price_step = _safe_steps(excess, problem.image_smoothing + problem.tag_smoothing)
    z = problem.labels.astype(np.float32).toarray()
    prices = np.zeros((len(z), len(problem.edges)), np.float32)
    for _ in tqdm(range(iterations), "ML-MG", leave=False, disable=None, delay=2):
        half_gradient = problem.roughness(z)
        half_gradient -= problem.targets
        half_gradient += prices @ excess.T
        half_gradient *= score_step
        moved = np.clip(z - half_gradient, 0, 1, out=half_gradient)
        change = np.subtract(moved, z, out=z)
        raised = np.maximum(prices + price_step * ((moved + change) @ excess), 0)
        # Prices that still move will move the scores, even if those rest on a bound for now.
        largest = max(np.abs(change).max(), np.abs((raised - prices) / price_step).max(initial=0))
        z, prices = moved, raised
        if largest < tolerance:
            break
    else:
        _log.warning("ML-MG's scores still moved by %.2g after %d iterations", largest, iterations)
    return _with_parents_raised(z, problem.edges)


def _child_minus_parent(edges: Pairs, tags: int) -> sparse.csr_array:
    """[tags, edges], so that Z times it is positive where the hierarchy is broken."""
    ends = np.array(edges, int).reshape(-1, 2)
    signs = np.tile(np.array([1, -1], np.float32), len(ends))
    return sparse.csr_array((signs, (ends.ravel(), np.arange(ends.size) // 2)), shape=(tags, len(ends)))


def _safe_steps(excess: sparse.csr_array, smoothing: float) -> tuple[np.ndarray, np.ndarray]:
    """Steps per tag and per edge that meet the method's condition for convergence.

    That is 1 / score_step > curvature / 2 + excess price_step excess^T. The curvature is at most
    2 `smoothing`, and the second term at most twice its own diagonal.
    """
    touches = abs(excess)
    price_step = smoothing / (touches.T @ touches.sum(axis=1))
    score_step = 0.99 / (smoothing + 2 * (touches @ price_step))
    return score_step.astype(np.float32), price_step.astype(np.float32)


def _with_parents_raised(z: np.ndarray, edges: Pairs) -> np.ndarray:
    """The iterates meet parent >= child only in the limit; this makes it exact."""
    while broken := [(child, parent) for child, parent in edges if (z[:, child] > z[:, parent]).any()]:
        for child, parent in broken:
            z[:, parent] = np.maximum(z[:, parent], z[:, child])
    return z
