"""A logistic model for each tag, added to the score that it starts from and pulled back to it.

docs/learn.md gives the method, and how the constants were chosen.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from d2ia_tf.learning.labels import Truth
from d2ia_tf.models.calibration import platt_scaling

# The heads: whether a tag applies, and whether it is the one that the person would give.
APPLIES, GIVEN = 0, 1

# Prior variances of a logit: of the part that depends on the photo, and of the part that does not.
_PHOTO_VARIANCE = 7.0
_OFFSET_VARIANCE = 3.0
_TRUST_IN_WORDS = 0.85
_PIVOT = -1.5  # the logit that less trust draws the others toward
_MOST_PHOTOS_AGAINST_A_WORD = 60
_LEAST_SPREAD = 1e-4
_CALIBRATION_PAIRS = 200_000
_STEPS = 10
_LONGEST_STEP = 2.0  # in logits
_TAGS_PER_BLOCK = 128


@dataclass(frozen=True)
class Evidence:
    summaries: np.ndarray  # [photos, width]
    starts: np.ndarray  # [photos, heads, tags], logits


@dataclass(frozen=True)
class Weights:
    """A head's logit is `slope * start + summary @ kernel + bias`."""

    slope: np.ndarray  # [heads, tags]
    kernel: np.ndarray  # [width, heads, tags]
    bias: np.ndarray  # [heads, tags]

    def applies(self, evidence: Evidence, rows: np.ndarray, tags: np.ndarray) -> np.ndarray:
        start = self.slope[APPLIES, tags] * evidence.starts[rows, APPLIES][:, tags]
        return start + evidence.summaries[rows] @ self.kernel[:, APPLIES, tags] + self.bias[APPLIES, tags]


def fit(evidence: Evidence, truth: Truth, rows: np.ndarray, *, both_heads: bool = True) -> Weights:
    """Learns from `rows`. Photos of which nothing is known still show what an ordinary photo is."""
    slope, bias = _calibration(evidence, truth, rows[truth.described[rows]])
    summaries = evidence.summaries[rows]
    kernel = np.zeros((summaries.shape[1], *slope.shape), np.float32)
    if not len(rows):
        return Weights(slope, kernel, bias)
    centre = summaries.mean(axis=0)
    spread = np.square(summaries - centre).sum(axis=1).mean()
    scale = np.float32(np.sqrt(_PHOTO_VARIANCE / (spread + _LEAST_SPREAD)))
    inputs = scale * (summaries - centre)

    def move(head: int, targets: np.ndarray, tags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = slope[head, tags] * evidence.starts[:, head, tags][rows] + bias[head, tags]
        weights, offsets = _solve(inputs, logits, targets[:, tags][rows], truth.known[:, tags][rows])
        return scale * weights, offsets - centre @ (scale * weights)

    taught = truth.known.sum(axis=0) > 0
    has_own_head = both_heads & (truth.given != truth.applies).any(axis=0)
    for tags in _blocks(has_own_head):
        kernel[:, GIVEN, tags], offsets = move(GIVEN, truth.given, tags)
        bias[GIVEN, tags] += offsets
    for tags in _blocks(taught):
        weights, offsets = move(APPLIES, truth.applies, tags)
        kernel[:, APPLIES, tags] = weights
        bias[APPLIES, tags] += offsets
        same = ~has_own_head[tags]
        kernel[:, GIVEN, tags[same]] = weights[:, same]
        bias[GIVEN, tags[same]] += offsets[same]
    return Weights(slope, kernel, bias)


def _blocks(tags: np.ndarray) -> list[np.ndarray]:
    places = np.flatnonzero(tags)
    return [places[start : start + _TAGS_PER_BLOCK] for start in range(0, len(places), _TAGS_PER_BLOCK)]


def _calibration(evidence: Evidence, truth: Truth, described: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fits the starting scores to how readily this person gives keywords, by one line for all tags.

    A word that is on no photo keeps its score, and only becomes less likely to be chosen.
    """
    shape = evidence.starts.shape[1:]
    slope, bias = np.ones(shape, np.float32), np.zeros(shape, np.float32)
    unused = ~truth.applies.any(axis=0)
    # A tag that is on most photos says nothing of how the others are given.
    ordinary = (truth.in_use | unused) & (2 * truth.applies[described].sum(axis=0) <= len(described))
    if not len(described) or not ordinary.any():
        return slope, bias
    sample = described[:: 1 + len(described) * ordinary.sum() // _CALIBRATION_PAIRS]
    starts = evidence.starts[sample, GIVEN].astype(np.float32)
    pairs = starts[:, ordinary].ravel(), truth.given[sample][:, ordinary].ravel()
    line = platt_scaling(*pairs, penalty=(3, 1), bounds=((0.5, 1.5), (-3, 1.5)))
    calibrated = np.stack([truth.in_use, truth.in_use | unused])
    slope[calibrated] = _TRUST_IN_WORDS * line[0]
    bias[calibrated] = _TRUST_IN_WORDS * (line[1] - _PIVOT) + _PIVOT
    logits = slope[GIVEN, unused] * starts[:, unused] + bias[GIVEN, unused]
    weight = min(len(described), _MOST_PHOTOS_AGAINST_A_WORD) / len(sample)
    bias[GIVEN, unused] += _offsets_of_absence(logits, weight)
    return slope, bias


def _offsets_of_absence(logits: np.ndarray, weight: float) -> np.ndarray:
    """Newton's method for the likeliest offset of each tag, given that no photo has it."""
    offsets = np.zeros(logits.shape[1], np.float32)
    for _ in range(_STEPS):
        chances = expit(logits + offsets)
        slope = weight * chances.sum(axis=0) + offsets / _OFFSET_VARIANCE
        curvature = weight * (chances * (1 - chances)).sum(axis=0) + 1 / _OFFSET_VARIANCE
        offsets -= np.clip(slope / curvature, -1, 1)
    return offsets


def _solve(
    inputs: np.ndarray, logits: np.ndarray, truth: np.ndarray, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest weights [width, tags] and offsets [tags] under a Gaussian prior, for all tags at once.

    Conjugate gradients in the dual, where the logits move by `K @ dual` for the prior's covariance K. A step
    costs two products with `inputs`, and a tag with few examples needs few steps.
    """
    positives, negatives = (known & truth).sum(axis=0), (known & ~truth).sum(axis=0)
    # Examples alone cannot show that a tag is common, so it then rises only on photos like them.
    offset_variance = (_OFFSET_VARIANCE * np.minimum(1, negatives / np.maximum(positives, 1))).astype("f4")
    targets, mask = truth.astype(np.float32), known.astype(np.float32)
    dual, direction, change, last_gradient = np.zeros((4, *logits.shape), np.float32)
    last_size = np.full(logits.shape[1], np.inf, np.float32)
    for _ in range(_STEPS):
        gradient = mask * (targets - expit(logits)) - dual
        spread = inputs @ (inputs.T @ gradient) + offset_variance * gradient.sum(axis=0)
        carried = np.maximum(_dot(gradient - last_gradient, spread) / last_size, 0)  # Polak and Ribière's
        last_gradient, last_size = gradient, np.abs(_dot(gradient, spread)) + 1e-9
        direction, change = gradient + carried * direction, spread + carried * change
        stiffness, stretch = np.abs(_dot(direction, change)) + 1e-9, _dot(dual, change)
        longest = _LONGEST_STEP / (np.abs(change).max(axis=0) + 1e-9)
        step = np.zeros_like(last_size)
        for _ in range(2):  # Newton's method along the direction
            chances = expit(logits + step * change)
            gain = _dot(mask * (targets - chances), change) - stretch - step * stiffness
            curvature = _dot(mask * chances * (1 - chances), change * change) + stiffness
            step += np.clip(gain / curvature, -longest, longest)
        dual, logits = dual + step * direction, logits + step * change
    return inputs.T @ dual, offset_variance * dual.sum(axis=0)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("pt,pt->t", first, second)
