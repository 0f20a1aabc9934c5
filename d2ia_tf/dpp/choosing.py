"""Choosing among draws."""

import tensorflow as tf


def heaviest(subsets: tf.Tensor, tag_weights: tf.Tensor, count: int) -> tf.Tensor:
    """The `count` subsets of [images, draws, k] with the largest summed tag weight, heaviest first."""
    weights = tf.reduce_sum(tf.gather(tf.pad(tag_weights, [[1, 0]]), subsets + 1), axis=-1)
    # Rounded, so that the order in which a sum's terms were drawn breaks no tie.
    return tf.gather(subsets, tf.math.top_k(tf.round(weights * 1e4), count).indices, batch_dims=1)
