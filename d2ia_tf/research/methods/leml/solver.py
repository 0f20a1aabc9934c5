"""LEML: low-rank ridge regression from features to labels, by alternating least squares.

    minimise  |Y - X W H^T|^2 / images + ridge (|W|^2 + |H|^2)

X and Y are centred, which gives each tag a free bias, and X is divided by one number so that its mean
variance is 1, which makes a ridge mean the same at any feature scale. The objective needs only X^T X and
X^T Y, so the images are read once, a block at a time, however many settings are then tried.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError

_ROUNDING = 1e-10


@dataclass(frozen=True)
class LemlProblem:
    """All that LEML needs of the images. X is turned to its principal axes, where X^T X is diagonal."""

    feature_mean: np.ndarray  # [features]
    label_mean: np.ndarray  # [tags]
    axes: np.ndarray  # [features, axes]: from centred features to X
    variances: np.ndarray  # [axes]: the diagonal of X^T X / images
    covariance: np.ndarray  # [axes, tags]: X^T Y / images

    @classmethod
    def of(cls, dataset: Dataset, rows: np.ndarray) -> Self:
        """From the completed labels of `rows`."""
        if not len(rows):
            raise InputError(f"{dataset.name}: LEML needs at least one tagged training image")
        mean, variance = dataset.moments(rows)
        scale = np.sqrt(variance.mean()) or 1.0
        gram = np.zeros((dataset.feature_count, dataset.feature_count))
        covariance = np.zeros((dataset.feature_count, len(dataset.vocabulary)))
        for block, features in dataset.blocks(rows):
            centred = (features - mean) / scale
            gram += centred.T @ centred
            covariance += (dataset.labels[block].T @ centred).T
        variances, axes = np.linalg.eigh(gram / len(rows))
        label_mean = dataset.labels[rows].sum(axis=0) / len(rows)
        return cls(mean, label_mean, axes / scale, variances, axes.T @ covariance / len(rows))

    def objective(self, w: np.ndarray, h: np.ndarray, ridge: float) -> float:
        label_variance = self.label_mean @ (1 - self.label_mean)
        error = label_variance - 2 * np.vdot(w, self.covariance @ h) + np.vdot(self._gram(w), h.T @ h)
        return float(error + ridge * (np.vdot(w, w) + np.vdot(h, h)))

    def best_w(self, h: np.ndarray, ridge: float) -> np.ndarray:
        """Solves X^T X W H^T H + ridge W = X^T Y H, which is a division on the eigenvectors of H^T H."""
        values, vectors = np.linalg.eigh(h.T @ h)
        curvature = np.outer(self.variances, values) + ridge
        return (self.covariance @ h @ vectors * _reciprocal(curvature)) @ vectors.T

    def best_h(self, w: np.ndarray, ridge: float) -> np.ndarray:
        """Solves H (W^T X^T X W + ridge I) = Y^T X W."""
        values, vectors = np.linalg.eigh(self._gram(w))
        return (self.covariance.T @ w @ vectors * _reciprocal(values + ridge)) @ vectors.T

    def _gram(self, w: np.ndarray) -> np.ndarray:
        return w.T @ (self.variances[:, None] * w)


@dataclass(frozen=True)
class LemlSolution:
    """The scores are `features @ kernel + bias`, on the features as the data set holds them."""

    kernel: np.ndarray
    bias: np.ndarray
    objectives: list[float]  # after each solve for W and for H


def solve_leml(
    problem: LemlProblem, rank: int, ridge: float, iterations: int = 50, tolerance: float = 1e-5
) -> LemlSolution:
    """Stops early once an iteration gains less than the share `tolerance` of the objective."""
    if rank < 1 or iterations < 1 or not 0 <= ridge < np.inf:
        raise InputError(
            f"LEML needs rank >= 1, iterations >= 1 and ridge >= 0; got {rank}, {iterations} and {ridge}"
        )
    # The label directions that the features explain best: no seed, and few iterations.
    h = np.linalg.svd(problem.covariance, full_matrices=False)[2][:rank].T
    objectives: list[float] = []
    for iteration in range(iterations):
        w = problem.best_w(h, ridge)
        objectives.append(problem.objective(w, h, ridge))
        w, h = _balanced(w, problem.best_h(w, ridge))
        objectives.append(problem.objective(w, h, ridge))
        if iteration and objectives[-3] - objectives[-1] <= tolerance * objectives[-1]:
            break
    kernel = problem.axes @ w @ h.T
    return LemlSolution(kernel, problem.label_mean - problem.feature_mean @ kernel, objectives)


def _balanced(w: np.ndarray, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factors of W H^T with the least ridge term, which alternating alone reaches only slowly."""
    (left, w_core), (right, h_core) = np.linalg.qr(w), np.linalg.qr(h)
    u, values, v = np.linalg.svd(w_core @ h_core.T)
    return left @ u * np.sqrt(values), right @ v.T * np.sqrt(values)


def _reciprocal(values: np.ndarray) -> np.ndarray:
    """As a pseudo-inverse has it: without a ridge, some directions are not determined."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values > _ROUNDING * values.max(initial=0))
