"""The five losses that the LSEP poster compares.

Each function takes bool `labels` and raw `scores`, both [images, tags], and gives a loss per image. Below,
u is a tag that the image has and v one that it lacks. No function lists the pairs (u, v), so memory grows
with the tags and not with their square. An image without a pair has a pairwise loss of 0.
"""

from typing import Any

import keras
import tensorflow as tf

from d2ia_tf.errors import InputError

# Past this exponent BP-MLL follows its tangent, so that even the square of its gradient fits in float32.
LARGEST_EXPONENT = 30.0
_LOG_ZERO = -1e30  # finite, because -inf makes NaN gradients in a row that is all masked


def lsep(labels: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """log(1 + sum of exp(f_v - f_u)) over all pairs."""
    return tf.nn.softplus(_log_pair_sum(labels, scores))


def sampled_lsep(labels: tf.Tensor, scores: tf.Tensor, pairs: int, start: tf.Tensor) -> tf.Tensor:
    """LSEP over at most `pairs` different pairs per image, as the poster trains it.

    The pairs are numbered, and taken at even steps round that circle from `start`, an int64 [images] of
    random numbers. So each pair is as likely as any other, and none comes twice.
    """
    tags = tf.shape(labels, tf.int64)[-1]
    positives = tf.math.count_nonzero(labels, axis=-1, keepdims=True)
    total = positives * (tags - positives)
    turn = tf.range(pairs, dtype=tf.int64)
    number = (start[:, None] + turn * tf.maximum(total, pairs) // pairs) % tf.maximum(total, 1)
    u, v = number // tf.maximum(tags - positives, 1), number % tf.maximum(tags - positives, 1)
    positives_first = tf.gather(scores, _falling_order(tf.cast(labels, scores.dtype)), batch_dims=1)
    positive = tf.gather(positives_first, u, batch_dims=1)
    negative = tf.gather(positives_first, tf.minimum(positives + v, tags - 1), batch_dims=1)
    return tf.nn.softplus(_log_sum_exp(negative - positive, turn < total))


def bp_mll(labels: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """The sum of exp(f_v - f_u)."""
    exponent = _log_pair_sum(labels, scores)
    return tf.exp(tf.minimum(exponent, LARGEST_EXPONENT)) * (1 + tf.nn.relu(exponent - LARGEST_EXPONENT))


def pairwise_hinge(
    labels: tf.Tensor, scores: tf.Tensor, margin: float = 1.0, by_rank: bool = False
) -> tf.Tensor:
    """The sum of w_u max(0, margin + f_v - f_u): "Ranking" with w_u = 1, and WARP with `by_rank`.

    WARP's w_u is 1 + 1/2 + ... + 1/r, where u's rank r counts the v that violate its margin.
    With each f_u lowered by the margin and the scores sorted, a pair's hinge is the sum of the gaps between
    its two ends. So each gap counts once for every v above it and u below it.
    """
    lowered = tf.where(labels, scores - margin, scores)
    # The nudge puts u first in a tie: a margin that is just met is no violation.
    nudge = tf.maximum(tf.abs(lowered) * 2.0**-23, 1e-30)
    order = _falling_order(tf.where(labels, lowered + nudge, lowered))
    lowered = tf.gather(lowered, order, batch_dims=1)
    positive = tf.cast(tf.gather(labels, order, batch_dims=1), scores.dtype)
    negatives_above = tf.cumsum(1 - positive, axis=-1)
    weights = positive * _harmonic_number(negatives_above) if by_rank else positive
    weight_below = tf.cumsum(weights, axis=-1, reverse=True)
    gaps = lowered[:, :-1] - lowered[:, 1:]
    return tf.reduce_sum(gaps * negatives_above[:, :-1] * weight_below[:, 1:], axis=-1)


def softmax(labels: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """The sum of -log softmax(f)_u."""
    return -tf.reduce_sum(tf.cast(labels, scores.dtype) * tf.nn.log_softmax(scores), axis=-1)


def _log_pair_sum(labels: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """The log of the sum of exp(f_v - f_u), which is a sum over v times a sum over u."""
    return _log_sum_exp(scores, ~labels) + _log_sum_exp(-scores, labels)


def _log_sum_exp(values: tf.Tensor, kept: tf.Tensor) -> tf.Tensor:
    return tf.reduce_logsumexp(tf.where(kept, values, tf.constant(_LOG_ZERO, values.dtype)), axis=-1)


def _falling_order(values: tf.Tensor) -> tf.Tensor:
    return tf.argsort(tf.stop_gradient(values), direction="DESCENDING", stable=True)


def _harmonic_number(ranks: tf.Tensor) -> tf.Tensor:
    terms = 1 / tf.cast(tf.range(1, tf.shape(ranks)[-1] + 2), ranks.dtype)
    return tf.gather(tf.cumsum(terms, exclusive=True), tf.cast(ranks, tf.int32))


class RankingLoss(keras.losses.Loss):
    """A Keras loss on 0/1 labels and raw scores, both [images, tags]."""

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        if y_pred.shape.rank != 2 or not y_true.shape.is_compatible_with(y_pred.shape):
            raise InputError(
                f"labels and scores must both be [images, tags]; got {y_true.shape} and {y_pred.shape}"
            )
        return self.per_image(y_true > 0, y_pred)

    def per_image(self, labels: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError


@keras.saving.register_keras_serializable(package="d2ia_tf")
class LsepLoss(RankingLoss):
    """The log-sum-exp pairwise loss: exact, or over a sample of `pairs` pairs (the poster takes 1,000).

    A Keras loss is not told the step, so the sample follows from `seed` and the bits of the image's scores.
    It changes whenever the model does, and leaves no state to save.
    """

    def __init__(self, pairs: int | None = None, seed: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if pairs is not None and pairs < 1:
            raise InputError(f"pairs must be at least 1, or None for all of them; got {pairs}")
        self.pairs, self.seed = pairs, seed

    def per_image(self, labels: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
        if self.pairs is None:
            return lsep(labels, scores)
        return sampled_lsep(labels, scores, self.pairs, _hash_rows(scores, self.seed))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "pairs": self.pairs, "seed": self.seed}


def _hash_rows(scores: tf.Tensor, seed: int) -> tf.Tensor:
    prime = 2**31 - 1
    bits = tf.cast(tf.bitcast(tf.cast(tf.stop_gradient(scores), tf.float32), tf.int32), tf.int64)
    factors = tf.random.stateless_uniform(tf.shape(scores)[-1:], [seed, 0], 1, prime, tf.int64)
    return tf.reduce_sum((bits + 1) * factors % prime, axis=-1)


@keras.saving.register_keras_serializable(package="d2ia_tf")
class PairwiseHingeLoss(RankingLoss):
    """The poster's "Ranking": the hinge of every pair."""

    def __init__(self, margin: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 <= margin < float("inf"):
            raise InputError(f"margin must be finite and at least 0; got {margin}")
        self.margin = margin

    def per_image(self, labels: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
        return pairwise_hinge(labels, scores, self.margin)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "margin": self.margin}


@keras.saving.register_keras_serializable(package="d2ia_tf")
class WarpLoss(PairwiseHingeLoss):
    """The hinge of every pair, weighted by the harmonic number of the true tag's rank."""

    def per_image(self, labels: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
        return pairwise_hinge(labels, scores, self.margin, by_rank=True)


@keras.saving.register_keras_serializable(package="d2ia_tf")
class BpMllLoss(RankingLoss):
    """The exponential of every pair; linear in the log of their sum once that passes `LARGEST_EXPONENT`."""

    def per_image(self, labels: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
        return bp_mll(labels, scores)


@keras.saving.register_keras_serializable(package="d2ia_tf")
class SoftmaxLoss(RankingLoss):
    """The cross-entropy of each true tag under one softmax over all tags."""

    def per_image(self, labels: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
        return softmax(labels, scores)
