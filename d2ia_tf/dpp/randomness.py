"""Stateless random numbers with one stream per image.

TensorFlow's stateless generators take one seed per call, so an image's numbers would depend on its place in
the batch, and they differ under XLA. Hashing a stream and a counter gives the same numbers everywhere.
"""

from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow import bitwise


def streams(*names: Any) -> tf.Tensor:
    """Hashes integers (a seed, a step, the images' keys; broadcast together) into uint32 streams."""
    stream = tf.constant(0, tf.uint32)
    for name in names:
        wide = tf.cast(name if tf.is_tensor(name) else tf.constant(name, tf.int64), tf.int64)
        for half in (bitwise.right_shift(wide, 32), wide):
            stream = _mix(bitwise.bitwise_xor(stream + 0x9E3779B9, tf.cast(half, tf.uint32)))
    return stream


def uniforms(stream: tf.Tensor, count: int | np.ndarray) -> tf.Tensor:
    """[count, images], strictly between 0 and 1. An array of positions in the stream gives its own shape."""
    positions = np.arange(count) if isinstance(count, int) else count
    bits = _mix(bitwise.bitwise_xor(_mix(tf.constant(positions[..., None] + 1, tf.uint32)), stream))
    return (tf.cast(tf.bitcast(bitwise.right_shift(bits, 9), tf.int32), tf.float32) + 0.5) / 2**23


def _mix(bits: tf.Tensor) -> tf.Tensor:
    """MurmurHash3's finaliser, a bijection: different keys never share a stream."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = bitwise.bitwise_xor(bits, bitwise.right_shift(bits, shift)) * factor
    return bitwise.bitwise_xor(bits, bitwise.right_shift(bits, 16))
