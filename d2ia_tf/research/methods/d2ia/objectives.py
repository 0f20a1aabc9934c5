"""Equations 6 to 8 of the paper, per image. Both objectives are to be maximised."""

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

_TINY = 1e-7  # a float32 sigmoid reaches 0 and 1


def prefixes(subset: tf.Tensor) -> tf.Tensor:
    """The first 1, 2, ... k tags of a `subset` [images, k], as [images, k, k]."""
    return tf.where(np.tri(subset.shape[1], dtype=bool), subset[:, None], -1)


def reward(verdict: tf.Tensor) -> tf.Tensor:
    """Eq. 7."""
    return -tf.math.log(tf.maximum(1 - verdict, _TINY))


def policy_objective(logits: tf.Tensor, subset: tf.Tensor, rewards: tf.Tensor) -> tf.Tensor:
    """Eq. 6, for a `subset` [images, k] in draw order and the `rewards` [images, k] of its prefixes."""
    drawn = tf.cast(subset >= 0, logits.dtype)
    log_none = tf.reduce_sum(tfp.distributions.Bernoulli(logits=logits).log_prob(0), axis=1, keepdims=True)
    # Taking a tag multiplies the likelihood by its odds.
    log_odds = tf.gather(logits, tf.maximum(subset, 0), batch_dims=1)
    return tf.reduce_sum(drawn * rewards * (log_none + tf.cumsum(log_odds, axis=1)), axis=1)


def weighted_draws(log_quality: tf.Tensor, places: tf.Tensor, rewards: tf.Tensor) -> tf.Tensor:
    """In place of Eq. 6 for a user's own `rewards` [images, draws]: the mean of reward times log likelihood.

    A draw's likelihood is taken as that of picking each of its tags by its share of the candidates' quality.
    """
    log_shares = tf.pad(tf.nn.log_softmax(log_quality), [[0, 0], [1, 0]])
    return tf.reduce_mean(rewards * tf.reduce_sum(tf.gather(log_shares, places + 1, batch_dims=1), 2), 1)


def discriminator_objective(
    true_verdicts: tf.Tensor,
    true_f1: tf.Tensor,
    true_shares: tf.Tensor,
    fake_verdict: tf.Tensor,
    fake_f1: tf.Tensor,
    beta: float,
) -> tf.Tensor:
    """Eq. 8. `true_shares` [images, subsets] is 1 / |S_DD-I| for a true subset and 0 for padding."""
    true = beta * tf.math.log(tf.maximum(true_verdicts, _TINY)) - (1 - beta) * (true_verdicts - true_f1) ** 2
    fake = -beta * reward(fake_verdict) - (1 - beta) * (fake_verdict - fake_f1) ** 2
    return tf.reduce_sum(true_shares * true, axis=1) + fake
