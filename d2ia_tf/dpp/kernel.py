"""The spectrum of L = sqrt(q) sqrt(q)^T * S over each image's candidates.

Images are on the last axis throughout, so that every step is elementwise arithmetic on long vectors.
`tf.linalg.eigh` is slower on such small matrices, and loses the small eigenvectors once q is widely spread.
"""

import math

import numpy as np
import tensorflow as tf

from d2ia_tf.dpp.compiling import repeat

LOG_ZERO = -1e4  # the log of an eigenvalue of 0; finite, so that a kernel of rank below k needs no branch
_WIDEST_GAP = math.log(1e5)
_SMALLEST_PIVOT = 1e-5  # float32's rounding of a tag that the earlier ones span


def precision_for(candidates: int) -> tf.DType:
    """Seven gaps of the widest kind are all that float32's range holds."""
    return tf.float32 if candidates <= 8 else tf.float64


def amplitudes(log_quality: tf.Tensor) -> tf.Tensor:
    """sqrt(q) up to a scale, for falling log qualities [candidates, images].

    A gap past 1e5 already decides every draw but a few in 10,000, so it is capped to stay within range.
    """
    positive = log_quality > -np.inf
    gaps = tf.where(positive[1:], tf.minimum(log_quality[:-1] - log_quality[1:], _WIDEST_GAP), 0)
    falls = tf.stack(running_sums([tf.zeros_like(log_quality[0]), *tf.unstack(gaps)]))
    return tf.where(positive, tf.exp((35 - tf.minimum(falls, 600)) / 2), 0)


def running_sums(rows: list[tf.Tensor]) -> list[tf.Tensor]:
    """`tf.cumsum` over a short first axis, at a fraction of its cost."""
    sums = rows[:1]
    for row in rows[1:]:
        sums.append(sums[-1] + row)
    return sums


def cholesky_columns(similarity: tf.Tensor, rank: tf.Tensor) -> tf.Tensor:
    """[columns, candidates, images] from a possibly singular S [candidates, candidates, images].

    A candidate that adds no direction gets a column of exact zeros, and so an eigenvalue of exactly 0.
    """
    size = similarity.shape[0]
    rest, found, columns = similarity, tf.zeros_like(similarity[0, 0]), []
    for index in range(size):
        pivot = rest[0, 0]
        is_new = tf.cast((pivot > _SMALLEST_PIVOT) & (found < tf.cast(rank, found.dtype)), pivot.dtype)
        column = rest[0] * (is_new * tf.math.rsqrt(tf.maximum(pivot, _SMALLEST_PIVOT)))
        rest = rest[1:, 1:] - column[1:, None] * column[None, 1:]
        found += is_new
        columns.append(tf.pad(column, [[index, 0], [0, 0]]))
    return tf.stack(columns)


def spectrum(columns: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The log eigenvalues [vectors, images] and eigenvectors [vectors, candidates, images] of G G^T.

    One-sided Jacobi: rotating pairs of G's columns until all are orthogonal leaves the eigenvectors, scaled.
    """
    size = columns.shape[0]
    columns = tf.pad(columns, [[0, size % 2], [0, 0], [0, 0]])
    half = columns.shape[0] // 2
    sweeps = 2 + math.ceil(math.log2(max(size, 2)))

    def play_round(_: tf.Tensor, left: tf.Tensor, right: tf.Tensor) -> tuple[tf.Tensor, ...]:
        left, right = _orthogonalised(left, right)
        if half == 1:
            return left, right
        # As in a round-robin tournament, so that every pair meets once in a sweep.
        return tf.concat([left[:1], right[:1], left[1:-1]], 0), tf.concat([right[1:], left[-1:]], 0)

    left, right = repeat(sweeps * (2 * half - 1), play_round, columns[0::2], columns[1::2])
    columns = tf.stack([side[index] for index in range(half) for side in (left, right)][:size])
    values = tf.reduce_sum(tf.square(columns), axis=1)
    vectors = columns * tf.where(values > 0, tf.math.rsqrt(values), 0)[:, None]
    return tf.maximum(tf.math.log(values), LOG_ZERO), vectors


def _orthogonalised(left: tf.Tensor, right: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Rotates pairs of columns [pairs, candidates, images] by the least that makes them orthogonal."""
    left_norm = tf.reduce_sum(tf.square(left), axis=1, keepdims=True)
    right_norm = tf.reduce_sum(tf.square(right), axis=1, keepdims=True)
    tiny = np.finfo(left.dtype.as_numpy_dtype).tiny
    scale = 1 / (left_norm + right_norm + tiny)
    overlap = 2 * scale * tf.reduce_sum(left * right, axis=1, keepdims=True)
    excess = scale * (left_norm - right_norm)
    radius = tf.sqrt(tf.square(excess) + tf.square(overlap) + tiny)
    tangent = overlap / (excess + tf.where(excess < 0, -radius, radius))
    cosine = tf.math.rsqrt(1 + tf.square(tangent))
    sine = tangent * cosine
    return cosine * left + sine * right, cosine * right - sine * left
