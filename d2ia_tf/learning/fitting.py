"""Two logistic models for each tag, added to the logit that it starts from. docs/learn.md has the method."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from d2ia_tf.learning.labels import Targets
from d2ia_tf.models.calibration import platt_scaling

# The heads: whether a tag applies, and whether the person would give it.
APPLIES, GIVEN = 0, 1

# Prior variances of a logit: of the part that depends on the photo, and of the part that does not.
_PHOTO_VARIANCE = 7.0
_OFFSET_VARIANCE = 3.0
_TRUST_IN_WORDS = 0.85
_PIVOT = -1.5  # the logit that less trust draws the others toward
_MOST_PHOTOS_AGAINST_A_WORD = 60
_HIGHEST_KEYWORD_RATE = 0.7  # of the photos that show a tag, the share that a person is taken to give it to
_MANY_REJECTIONS = 20
_LEAST_SPREAD = 1e-4
_CALIBRATION_PAIRS = 200_000
_STEPS = 10
_LONGEST_STEP = 2.0  # in logits
_TAGS_PER_BLOCK = 128


@dataclass(frozen=True)
class Evidence:
    summaries: np.ndarray  # [photos, width]
    starts: np.ndarray  # [photos, heads, tags], logits
    is_of_words: bool = True  # they are bare words', and so not yet fitted to how anyone gives keywords


@dataclass(frozen=True)
class Weights:
    """A head's logit is `slope * start + summary @ kernel + bias`."""

    slope: np.ndarray  # [heads, tags]
    kernel: np.ndarray  # [width, heads, tags]
    bias: np.ndarray  # [heads, tags]

    @classmethod
    def unchanged(cls, width: int, tags: int) -> Self:
        return cls(np.ones((2, tags), "f4"), np.zeros((width, 2, tags), "f4"), np.zeros((2, tags), "f4"))

    def logits(self, evidence: Evidence, rows: np.ndarray) -> np.ndarray:
        """[rows, heads, tags]."""
        moves = np.tensordot(evidence.summaries[rows], self.kernel, 1)
        return self.slope * evidence.starts[rows] + moves + self.bias


def fit(evidence: Evidence, targets: Targets, rows: np.ndarray) -> Weights:
    """Learns from `rows`. Photos of which nothing is known still show what an ordinary photo is."""
    summaries = evidence.summaries[rows]
    weights = Weights.unchanged(summaries.shape[1], evidence.starts.shape[2])
    if not len(rows):
        return weights
    if evidence.is_of_words:
        described = rows[targets.described[rows]]
        weights.slope[GIVEN], weights.bias[GIVEN] = _calibration(evidence, targets, described)
    centre = summaries.mean(axis=0)
    spread = np.square(summaries - centre).sum(axis=1).mean()
    scale = np.float32(np.sqrt(_PHOTO_VARIANCE / (spread + _LEAST_SPREAD)))
    inputs, known = scale * (summaries - centre), targets.known[rows]
    taught = np.flatnonzero(known.any(axis=0))
    for tags in np.split(taught, range(_TAGS_PER_BLOCK, len(taught), _TAGS_PER_BLOCK)):
        starts = weights.slope[:, tags] * evidence.starts[:, :, tags][rows] + weights.bias[:, tags]
        true, given, rejected = (
            table[:, tags][rows] for table in (targets.applies, targets.given, targets.rejected)
        )
        missing = known[:, tags] & ~true & ~rejected
        fits = {
            APPLIES: _fit_applies(inputs, starts[:, APPLIES], true, rejected, missing),
            GIVEN: _fit_given(inputs, starts[:, GIVEN], given, known[:, tags]),
        }
        for head, (kernel, offsets) in fits.items():
            weights.kernel[:, head, tags] = scale * kernel
            weights.bias[head, tags] += offsets - centre @ (scale * kernel)
    return weights


def _fit_given(
    inputs: np.ndarray, starts: np.ndarray, given: np.ndarray, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    variance = _offset_variance(given, known)
    dual = _solve(inputs, starts, given, known, variance)
    return inputs.T @ dual, variance * dual.sum(axis=0)


def _fit_applies(
    inputs: np.ndarray, starts: np.ndarray, true: np.ndarray, rejected: np.ndarray, missing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Learning from positive and unlabelled examples: a tag that applies is a keyword only at some rate.

    A photo without the keyword then shows the tag with the odds of its logit times `1 - rate`. The rate
    follows the number of examples over the number that the starting scores expect. That share is squared, or
    a few examples would pull down every photo that shows the tag and does not resemble them.
    """
    examples = true.sum(axis=0)
    expected = examples + (missing * expit(starts)).sum(axis=0)
    rate = _HIGHEST_KEYWORD_RATE * np.square(examples / np.maximum(expected, 1))
    known = true | rejected | missing
    variance = _offset_variance(true, known)
    # An infinite term makes the target 1 or 0, whatever the logit.
    odds = np.select([true, missing], [np.inf, np.log1p(-rate)], -np.inf).astype(np.float32)
    dual = _solve(inputs, starts, odds, known, variance)
    return inputs.T @ dual, variance * dual.sum(axis=0)


def _offset_variance(true: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Examples alone cannot show that a tag is common, nor a few rejections that it is rare.

    It then moves only on photos like them.
    """
    examples, against = true.sum(axis=0), (known & ~true).sum(axis=0)
    balance = np.where(examples > 0, against / np.maximum(examples, 1), np.square(against / _MANY_REJECTIONS))
    return (_OFFSET_VARIANCE * np.minimum(1, balance)).astype(np.float32)


def _calibration(
    evidence: Evidence, targets: Targets, described: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes and biases that fit the starting logits to how readily this person gives keywords.

    One line serves all tags. A word that is on no photo also gets an offset, so it is chosen less often.
    """
    count = evidence.starts.shape[2]
    slope, bias = np.ones(count, np.float32), np.zeros(count, np.float32)
    unused = ~targets.applies.any(axis=0)
    calibrated = targets.in_use | unused
    # A tag that is on most photos says nothing of how the others are given.
    ordinary = calibrated & (2 * targets.applies[described].sum(axis=0) <= len(described))
    if not len(described) or not ordinary.any():
        return slope, bias
    sample = described[:: 1 + len(described) * ordinary.sum() // _CALIBRATION_PAIRS]
    starts = evidence.starts[sample, GIVEN].astype(np.float32)
    pairs = starts[:, ordinary].ravel(), targets.given[sample][:, ordinary].ravel()
    # Bounded, so that tags whose words mean nothing cannot undo the words of the others.
    line = platt_scaling(*pairs, penalty=(3, 1), bounds=((0.5, 1.5), (-3, 1.5)))
    slope[calibrated] = _TRUST_IN_WORDS * line[0]
    bias[calibrated] = _TRUST_IN_WORDS * (line[1] - _PIVOT) + _PIVOT
    weight = min(len(described), _MOST_PHOTOS_AGAINST_A_WORD) / len(sample)
    bias[unused] += _offsets_of_absence(slope[unused] * starts[:, unused] + bias[unused], weight)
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
    inputs: np.ndarray, logits: np.ndarray, odds: np.ndarray, known: np.ndarray, offset_variance: np.ndarray
) -> np.ndarray:
    """The likeliest dual weights [photos, tags] under a Gaussian prior, for all tags at once.

    The logits move by `K @ dual`, where `K = inputs @ inputs.T + offset_variance`, and each aims at the
    target `sigmoid(logit + odds)`. A step of conjugate gradients costs two products with `inputs`.
    """
    if odds.dtype == bool:
        odds = np.where(odds, np.inf, -np.inf).astype(np.float32)
    mask = known.astype(np.float32)
    dual, direction, change, last_gradient = np.zeros((4, *logits.shape), np.float32)
    last_size = np.full(logits.shape[1], np.inf, np.float32)
    for _ in range(_STEPS):
        gradient = mask * (expit(logits + odds) - expit(logits)) - dual
        spread = inputs @ (inputs.T @ gradient) + offset_variance * gradient.sum(axis=0)
        carried = np.maximum(_dot(gradient - last_gradient, spread) / last_size, 0)  # Polak and Ribière's
        last_gradient, last_size = gradient, np.abs(_dot(gradient, spread)) + 1e-9
        direction, change = gradient + carried * direction, spread + carried * change
        stiffness, stretch = np.abs(_dot(direction, change)) + 1e-9, _dot(dual, change)
        longest = _LONGEST_STEP / (np.abs(change).max(axis=0) + 1e-9)
        step = np.zeros_like(last_size)
        for _ in range(2):  # Newton's method along the direction
            moved = logits + step * change
            chances = expit(moved)
            gain = _dot(mask * (expit(moved + odds) - chances), change) - stretch - step * stiffness
            curvature = _dot(mask * chances * (1 - chances), change * change) + stiffness
            step += np.clip(gain / curvature, -longest, longest)
        dual, logits = dual + step * direction, logits + step * change
    return dual


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("pt,pt->t", first, second)
