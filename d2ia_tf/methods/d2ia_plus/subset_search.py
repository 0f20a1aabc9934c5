"""Finds distinct subsets of high expected F1, each one chosen knowing those before it.

No two tags of a distinct subset share a path, so its F1 is `2 s / (its paths + true paths)`, where both the
score `s` and its paths are sums over its tags. Putting the expected values in gives the worth of any subset
from a few additions, which makes a beam search cheap. A subset is a row of zeros and ones over the image's
candidates.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

BEAM_WIDTH = 8
UNION_WEIGHT = 60.0
_EXCLUDED = -1e9
_REDUNDANT = 1e3  # outweighs any F1, so a tag that says nothing new is only ever a last resort


class Candidates(NamedTuple):
    """What is known of each image's most promising tags."""

    score: tf.Tensor  # [images, candidates]: the expected path score
    paths: tf.Tensor  # [images, candidates]: how many paths the tag brings
    true_paths: tf.Tensor  # [images]: how many the image is expected to have
    conflicts: tf.Tensor  # [images, candidates, candidates], with ones on the diagonal
    implies: tf.Tensor  # [images, candidate, its ancestor or synonym]


def search_subsets(candidates: Candidates, k: int, subsets: int, diversity: float | tf.Tensor) -> tf.Tensor:
    """Bool [images, subsets, candidates]. A subset is empty once no different one is left."""

    def add_subset(index: tf.Tensor, earlier: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        worth = _worth_after(candidates, earlier, tf.where(index > 0, tf.cast(diversity, tf.float32), 0.0))
        best = _beam_search(candidates.conflicts, worth, earlier, k)
        return index + 1, earlier + tf.one_hot(index, subsets)[:, None] * best[:, None]

    none_yet = tf.repeat(tf.zeros_like(candidates.score)[:, None], subsets, axis=1)
    return tf.while_loop(lambda index, _: index < subsets, add_subset, (0, none_yet))[1] > 0


def _worth_after(
    candidates: Candidates, earlier: tf.Tensor, diversity: tf.Tensor
) -> Callable[[tf.Tensor], tf.Tensor]:
    """The function from a beam [images, beam, candidates] to the worth of adding each candidate.

    A subset is worth its own F1 and that of the union with the earlier ones. It loses for overlapping them,
    and more for lying wholly inside one. `diversity` shifts the balance from the union to those two.
    """
    score, paths = candidates.score, candidates.paths
    true_paths = candidates.true_paths[:, None, None]
    count = tf.reduce_sum(tf.reduce_max(earlier, axis=2), axis=1)[:, None, None]
    shown = tf.reduce_max(earlier, axis=1)
    shown_score, shown_paths = (tf.reduce_sum(shown * each, axis=1)[:, None, None] for each in (score, paths))
    implied = (1 - shown) * tf.reduce_max(shown[:, :, None] * candidates.implies, axis=1)
    union_weight = tf.minimum(count, 1) * UNION_WEIGHT * (1 - diversity) ** 3

    def worth(beam: tf.Tensor) -> tf.Tensor:
        def total(values: tf.Tensor) -> tf.Tensor:
            return tf.reduce_sum(beam * values[:, None], axis=2, keepdims=True) + values[:, None]

        own_f1 = 2 * total(score) / (total(paths) + true_paths)
        # A descendant of a shown tag is charged a path, though F1 lets it in free; else any guess would do.
        union_f1 = 2 * (shown_score + total((1 - shown) * score))
        union_f1 /= shown_paths + total((1 - shown) * paths) + true_paths
        shared, either = _shared_and_either(beam, earlier)
        overlap = tf.reduce_sum(shared / either, axis=2) / tf.maximum(count, 1)
        inside = tf.cast(tf.reduce_max(shared, axis=2) == total(tf.ones_like(score)), tf.float32)
        repetition = diversity * (overlap + inside) + _REDUNDANT * total(implied)
        return own_f1 + union_weight * union_f1 - repetition

    return worth


def _shared_and_either(beam: tf.Tensor, earlier: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The sizes of intersection and union, [images, beam, earlier subsets, added candidate]."""
    shared = tf.matmul(beam, earlier, transpose_b=True)[..., None] + earlier[:, None]
    sizes = tf.reduce_sum(beam, axis=2)[:, :, None] + 1 + tf.reduce_sum(earlier, axis=2)[:, None]
    return shared, tf.maximum(sizes[..., None] - shared, 1)


def _beam_search(
    conflicts: tf.Tensor, worth: Callable[[tf.Tensor], tf.Tensor], earlier: tf.Tensor, k: int
) -> tf.Tensor:
    """Grows subsets a tag at a time, and returns the best one of any size that is not among `earlier`."""
    size = conflicts.shape[-1]

    def best_of(beam: tf.Tensor, values: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor]:
        values, places = tf.math.top_k(tf.reshape(values, [-1, BEAM_WIDTH * size]), count)
        return tf.gather(beam, places // size, batch_dims=1) + tf.one_hot(places % size, size), values

    def grow(
        length: tf.Tensor, beam: tf.Tensor, alive: tf.Tensor, best: tf.Tensor, best_value: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        allowed = alive[:, :, None] & (tf.matmul(beam, conflicts) == 0) & ~_reached_before(beam, length)
        values = tf.where(allowed, worth(beam), _EXCLUDED)
        shared, either = _shared_and_either(beam, earlier)
        found, value = best_of(beam, tf.where(tf.reduce_any(shared == either, axis=2), _EXCLUDED, values), 1)
        best = tf.where(value > best_value, found[:, 0], best)
        beam, values = best_of(beam, values, BEAM_WIDTH)
        return length + 1, beam, values > _EXCLUDED, best, tf.maximum(value, best_value)

    empty = tf.zeros_like(conflicts[:, 0])
    beam = tf.repeat(empty[:, None], BEAM_WIDTH, axis=1)
    alive = beam[:, :, 0] + tf.one_hot(0, BEAM_WIDTH) > 0
    start = (0.0, beam, alive, empty, empty[:, :1] + _EXCLUDED)
    return tf.while_loop(lambda length, *_: length < k, grow, start)[3]


def _reached_before(beam: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    """Marks the additions that give a subset which a better member of the beam also grows into."""
    one_apart = tf.matmul(beam, beam, transpose_b=True) == length - 1
    better = tf.range(BEAM_WIDTH)[None] < tf.range(BEAM_WIDTH)[:, None]
    return tf.matmul(tf.cast(one_apart & better, beam.dtype), beam) > 0
