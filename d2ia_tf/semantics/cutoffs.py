"""Where to cut rankings for the best overall F1: after k tags, or at one threshold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

DEEPEST_RANK = 100  # no cut is sought below it, so memory does not grow with the tags


@dataclass(frozen=True)
class Rankings:
    """The top of each image's ranking, best first."""

    scores: np.ndarray  # [images, ranks]
    hits: np.ndarray  # bool [images, ranks]
    true_count: int  # of all the images' true tags, ranked or not

    @classmethod
    def of(cls, blocks: Iterable[tuple[np.ndarray, sparse.csr_array]]) -> Self:
        """From blocks of scores and true labels, each [images, tags]."""
        scores, hits, true_count = [], [], 0
        for block, labels in blocks:
            order = np.argsort(-block, kind="stable")[:, :DEEPEST_RANK]
            scores.append(np.take_along_axis(block, order, 1))
            hits.append(np.take_along_axis(labels.toarray(), order, 1))
            true_count += int(labels.sum())
        return cls(np.concatenate(scores), np.concatenate(hits), true_count)

    def best_k(self) -> tuple[int, float]:
        """k, and its overall F1 in percent."""
        images, ranks = self.hits.shape
        f1 = self._f1(self.hits.sum(axis=0).cumsum(), images * np.arange(1, ranks + 1))
        return int(f1.argmax()) + 1, float(f1.max())

    def best_threshold(self) -> tuple[float, float]:
        """A threshold midway between two scores, and the overall F1 in percent of the tags above it."""
        order = np.argsort(-self.scores, axis=None)
        falling = self.scores.ravel()[order]
        following = np.append(falling[1:], falling[-1] - max(1, abs(falling[-1])))
        f1 = self._f1(self.hits.ravel()[order].cumsum(), np.arange(1, len(order) + 1))
        best = np.where(falling > following, f1, -1).argmax()  # no threshold parts equal scores
        middle = following[best] + (falling[best] - following[best]) / 2
        return float(middle if middle < falling[best] else following[best]), float(f1[best])

    def _f1(self, hits: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return 200 * hits / (predicted + self.true_count)
