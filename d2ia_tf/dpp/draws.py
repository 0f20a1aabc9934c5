"""The two stages of k-DPP sampling, the second with the semantic paths' constraint."""

import numpy as np
import tensorflow as tf

from d2ia_tf.dpp.kernel import running_sums

_IMPOSSIBLE = -1e30
_HEADROOM = 1e9  # keeps the squares of the smallest residuals within float32


def log_polynomials(log_values: tf.Tensor, k: int) -> tf.Tensor:
    """Entry [l, n, image] is the log elementary symmetric polynomial e_(l+1) of the first n+1 eigenvalues."""
    one = tf.zeros_like(log_values[:1])
    table = [tf.repeat(one + _IMPOSSIBLE, k, axis=0)]
    for log_value in tf.unstack(log_values):
        without, beside = table[-1], log_value + tf.concat([one, table[-1][:-1]], 0)
        table.append(tf.maximum(without, beside) + tf.math.log1p(tf.exp(-tf.abs(without - beside))))
    return tf.stack(table[1:], axis=1)


def choose_eigenvectors(log_values: tf.Tensor, uniforms: tf.Tensor) -> list[tf.Tensor]:
    """k rising indices [draws, images], in proportion to the product of their eigenvalues.

    The last of l choices among the first n is at most j with probability e_l(first j) / e_l(first n).
    """
    size, k = log_values.shape[0], uniforms.shape[0]
    table = log_polynomials(log_values, k)[:, :, None]
    positions = tf.range(size)[:, None, None]
    chosen: list[tf.Tensor] = []
    for level in reversed(range(k)):
        if chosen:
            total = tf.reduce_max(tf.where(positions < chosen[0], table[level], _IMPOSSIBLE), axis=0)
        else:
            total = table[level, -1]
        below = table[level] < total + tf.math.log(uniforms[level])
        chosen.insert(0, tf.reduce_sum(tf.cast(below, tf.int32), axis=0))
    return chosen


def gather_vectors(vectors: tf.Tensor, chosen: list[tf.Tensor]) -> list[tf.Tensor]:
    """The chosen eigenvectors, each as [candidates, draws, images]."""
    basis = []
    for first, index in enumerate(chosen):
        vector = vectors[first][:, None] + tf.zeros_like(index, vectors.dtype)
        for other in range(first + 1, first + vectors.shape[0] - len(chosen) + 1):
            vector = tf.where(index == other, vectors[other][:, None], vector)
        basis.append(vector)
    return basis


def draw_candidates(basis: list[tf.Tensor], compatible: tf.Tensor, uniforms: tf.Tensor) -> list[tf.Tensor]:
    """Draws one candidate per basis vector [candidates, draws, images], or -1 once none is left.

    `compatible` [candidates, images] holds a bit for each candidate that may stand beside this one.
    """
    size = compatible.shape[0]
    positions = tf.range(size)[:, None, None]
    bits = tf.bitwise.left_shift(tf.ones([], compatible.dtype), tf.cast(positions, compatible.dtype))
    basis = [vector * _HEADROOM for vector in basis]
    allowed = -tf.ones_like(uniforms[0], compatible.dtype)
    drawn = []
    for uniform in tf.unstack(uniforms):
        residual = tf.add_n([tf.square(vector) for vector in basis])
        choice = _in_proportion(tf.where(tf.bitwise.bitwise_and(allowed, bits) != 0, residual, 0), uniform)
        drawn.append(choice)
        if len(basis) > 1:
            is_choice = positions == choice
            its_mask = tf.reduce_sum(tf.where(is_choice, compatible[:, None], 0), axis=0)
            allowed = tf.bitwise.bitwise_and(allowed, its_mask)
            basis = _without_direction(basis, tf.cast(is_choice, residual.dtype))
    return drawn


def _in_proportion(masses: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
    """Inverts the distribution function in a way that no rounding can make it pick a mass of 0."""
    rows = tf.unstack(masses)
    *starts, total = running_sums([tf.zeros_like(uniform), *rows])
    point = uniform * total
    choice = -tf.ones_like(uniform, tf.int32)
    for index, (mass, start) in enumerate(zip(rows, starts, strict=True)):
        choice = tf.where((mass > 0) & (start <= point), index, choice)
    return choice


def _without_direction(basis: list[tf.Tensor], is_choice: tf.Tensor) -> list[tf.Tensor]:
    """An orthogonal basis of the part that is zero at the drawn candidate.

    Givens rotations gather the candidate's row into one vector, which is dropped. Unlike subtracting a
    projection, this leaves no rounding of large entries on top of the small ones.
    """
    tiny = np.finfo(is_choice.dtype.as_numpy_dtype).tiny
    entries = [tf.reduce_sum(vector * is_choice, axis=0) for vector in basis]
    gathered, length, rest = basis[0], entries[0], []
    for vector, entry in zip(basis[1:], entries[1:], strict=True):
        squared = tf.square(length) + tf.square(entry)
        inverse = tf.math.rsqrt(squared + tiny)
        cosine, sine = tf.where(squared > tiny, length * inverse, 1), entry * inverse
        rest.append(cosine * vector - sine * gathered)
        gathered, length = cosine * gathered + sine * vector, squared * inverse
    return rest
