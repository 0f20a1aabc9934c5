"""Choosing among draws."""

import numpy as np
import tensorflow as tf


def heaviest(subsets: tf.Tensor, tag_weights: tf.Tensor, count: int) -> tf.Tensor:
    """The `count` subsets of [images, draws, k] with the largest summed tag weight, heaviest first."""
    weights = tf.reduce_sum(tf.gather(tf.pad(tag_weights, [[1, 0]]), subsets + 1), axis=-1)
    # Rounded, so that the order in which a sum's terms were drawn breaks no tie.
    return tf.gather(subsets, tf.math.top_k(tf.round(weights * 1e4), count).indices, batch_dims=1)


def best_different(subsets: tf.Tensor, worth: tf.Tensor, count: int) -> tf.Tensor:
    """The `count` subsets of most `worth` [images, draws], best first. Repeats come after all the others."""
    tags = tf.math.top_k(subsets, subsets.shape[2]).values
    same = tf.reduce_all(tags[:, :, None] == tags[:, None], axis=3)
    repeats = tf.reduce_any(same & np.tri(subsets.shape[1], k=-1, dtype=bool), axis=2)
    order = tf.math.top_k(tf.where(repeats, -np.inf, tf.cast(worth, tf.float32)), count).indices
    return tf.gather(subsets, order, batch_dims=1)
