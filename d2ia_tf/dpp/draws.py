"""The two stages of k-DPP sampling, the second with the semantic paths' constraint."""

import numpy as np
import tensorflow as tf

from d2ia_tf.dpp import kernel
from d2ia_tf.dpp.compiling import repeat
from d2ia_tf.dpp.randomness import uniforms as keyed_uniforms

_IMPOSSIBLE = -1e30
_HEADROOM = 1e9  # keeps the squares of the smallest residuals within float32


def draw_places(
    log_quality: tf.Tensor,
    similarity: tf.Tensor,
    conflicts: tf.Tensor,
    rank: tf.Tensor,
    stream: tf.Tensor,
    *,
    k: int,
    draws: int,
) -> tf.Tensor:
    """Places among the candidates, [k, draws, images].

    `log_quality` is [candidates, images], best first; the two tables are [candidates, candidates, images].
    """
    size = log_quality.shape[0]
    dtype = kernel.precision_for(size)
    columns = kernel.cholesky_columns(tf.cast(similarity, dtype), rank)
    log_values, vectors = kernel.spectrum(columns * kernel.amplitudes(tf.cast(log_quality, dtype)))

    def random(first: int, count: int) -> tf.Tensor:
        counters = first + np.arange(count)[:, None] + (size + k) * np.arange(draws)
        return tf.cast(keyed_uniforms(stream, counters), dtype)

    basis = gather_vectors(vectors, choose_eigenvectors(inclusion_chances(log_values, k), random(0, size)))
    bits = 1 << np.arange(size, dtype=np.int32 if size < 32 else np.int64)
    compatible = tf.add_n(
        [tf.cast(~row, bits.dtype) * bit for row, bit in zip(tf.unstack(conflicts), bits, strict=True)]
    )
    return tf.stack(draw_candidates(basis, compatible, random(size, k)))


def inclusion_chances(log_values: tf.Tensor, k: int) -> tf.Tensor:
    """Entry [n, l, image] is the chance that eigenvector n is among l + 1 chosen from the first n + 1.

    That is its share of their elementary symmetric polynomial, which is built up in log space.
    """
    size = log_values.shape[0]
    log_one = tf.zeros_like(log_values[:1])

    def add_value(index: tf.Tensor, without: tf.Tensor, chances: tf.Tensor) -> tuple[tf.Tensor, ...]:
        beside = log_values[index] + tf.concat([log_one, without[:-1]], 0)
        odds = tf.exp(-tf.abs(beside - without))
        chance = tf.where(beside > without, tf.ones_like(odds), odds) / (1 + odds)
        polynomials = tf.maximum(without, beside) + tf.math.log(1 + odds)
        return polynomials, tf.tensor_scatter_nd_update(chances, [[index]], chance[None])

    nothing = tf.repeat(log_one, k, axis=0)
    return repeat(size, add_value, nothing + _IMPOSSIBLE, tf.repeat(nothing[None], size, axis=0))[1]


def choose_eigenvectors(chances: tf.Tensor, uniforms: tf.Tensor) -> list[tf.Tensor]:
    """k rising indices [draws, images], in proportion to the product of their eigenvalues."""
    size, k = chances.shape[:2]
    slots = tf.range(1, k + 1)[:, None, None]

    def consider(step: tf.Tensor, missing: tf.Tensor, chosen: tf.Tensor) -> tuple[tf.Tensor, ...]:
        index = size - 1 - step
        chance = tf.zeros_like(uniforms[0])
        for level, at_level in enumerate(tf.unstack(chances[index])):
            chance = tf.where(missing == level + 1, at_level, chance)
        # A vector that is passed over is overwritten by the next.
        return missing - tf.cast(uniforms[index] < chance, tf.int32), tf.where(
            slots == missing, index, chosen
        )

    zeros = tf.zeros_like(uniforms[0], tf.int32)
    return tf.unstack(repeat(size, consider, zeros + k, zeros * slots)[1])


def gather_vectors(vectors: tf.Tensor, chosen: list[tf.Tensor]) -> list[tf.Tensor]:
    """The chosen eigenvectors, each as [candidates, draws, images]. Masks are faster than `tf.gather`."""
    spare = vectors.shape[0] - len(chosen)
    return [
        tf.add_n(
            [vectors[n][:, None] * tf.cast(index == n, vectors.dtype) for n in range(slot, slot + spare + 1)]
        )
        for slot, index in enumerate(chosen)
    ]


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
    *starts, total = kernel.running_sums([tf.zeros_like(uniform), *rows])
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
