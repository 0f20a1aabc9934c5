"""Finds distinct subsets of high expected F1, each one chosen knowing those before it.

No two tags of a distinct subset share a path, so its F1 is `2 s / (its paths + true paths)`, where both the
score `s` and its paths are sums over its tags. Putting the expected values in gives the worth of any subset
from a few additions, which makes a beam search cheap. A subset is a row of zeros and ones over the image's
candidates.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import tensorflow as tf

BEAM_WIDTH = 8
EXCLUDED = -1e9


class Candidates(NamedTuple):
    """What is known of each image's most promising tags."""

    score: tf.Tensor  # [images, candidates]: the expected path score
    paths: tf.Tensor  # [images, candidates]: how many paths the tag brings
    true_paths: tf.Tensor  # [images]: how many the image is expected to have
    implies: tf.Tensor  # [images, candidate, itself, its ancestor or its synonym]
    usable: tf.Tensor  # bool [images, candidates]


Worth: TypeAlias = Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]
"""From a beam [images, beam, candidates] to two values for each of its subsets with each candidate added:
what it is worth, or `EXCLUDED`; and whether it may be given as it is."""
Rule: TypeAlias = Callable[[Candidates, tf.Tensor, tf.Tensor], Worth]
"""From the candidates, the earlier subsets [images, subsets, candidates] and the diversity."""


def search_subsets(candidates: Candidates, rule: Rule, k: int, subsets: int, diversity: float) -> tf.Tensor:
    """Bool [images, subsets, candidates]. A subset is empty once the `rule` leaves none."""
    conflicts = tf.maximum(candidates.implies, tf.transpose(candidates.implies, [0, 2, 1]))

    def add_subset(index: tf.Tensor, earlier: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        worth = rule(candidates, earlier, tf.where(index > 0, float(diversity), 0.0))
        best = _beam_search(conflicts, candidates.usable, worth, k)
        return index + 1, earlier + tf.one_hot(index, subsets)[:, None] * best[:, None]

    none_yet = tf.stack([tf.zeros_like(candidates.score)] * subsets, axis=1)
    return tf.while_loop(lambda index, _: index < subsets, add_subset, (0, none_yet))[1] > 0


def new_content(
    candidates: Candidates, earlier: tf.Tensor, diversity: tf.Tensor, rewords: bool = False
) -> Worth:
    """Each subset brings a tag that no earlier one has or implies, and holds no earlier one whole.

    A subset is worth its own F1, in which a tag loses the share `diversity` of its score each time that it
    has been shown. A new tag raises the first subset's F1 if it scores half of that F1: this is the bar
    that it must pass at a diversity of 0, and the bar falls to nothing at 1. A tag that a shown one
    implies is left out or, if the rule `rewords`, may stand beside a new one.
    """
    score, paths, true_paths = candidates.score, candidates.paths, candidates.true_paths[:, None]
    times_shown = tf.reduce_sum(earlier, axis=1)
    first_score, first_paths = (tf.reduce_sum(earlier[:, 0] * each, 1, True) for each in (score, paths))
    bar = (1 - diversity) ** 2 * first_score / (first_paths + true_paths)
    implied = tf.matmul(times_shown[:, None], candidates.implies)[:, 0] > 0
    passes = score >= bar * paths
    is_new = passes & ~implied
    allowed = ((passes if rewords else is_new) | (times_shown > 0))[:, None]
    fading_score = score * (1 - diversity) ** times_shown
    sizes = tf.maximum(tf.reduce_sum(earlier, axis=2), 1)[:, None, :, None]

    def worth(beam: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        f1 = 2 * total(beam, fading_score) / (total(beam, paths) + true_paths[:, None])
        holds_earlier = tf.reduce_any(shared_with(beam, earlier) >= sizes, axis=2)
        return tf.where(allowed & ~holds_earlier, f1, EXCLUDED), total(beam, tf.cast(is_new, tf.float32)) > 0

    return worth


def total(beam: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """The sums of `values` [images, candidates], as [images, beam, added candidate]."""
    return tf.reduce_sum(beam * values[:, None], axis=2, keepdims=True) + values[:, None]


def shared_with(beam: tf.Tensor, earlier: tf.Tensor) -> tf.Tensor:
    """The sizes of the intersections, [images, beam, earlier subsets, added candidate]."""
    return tf.matmul(beam, earlier, transpose_b=True)[..., None] + earlier[:, None]


def _beam_search(conflicts: tf.Tensor, usable: tf.Tensor, worth: Worth, k: int) -> tf.Tensor:
    """Grows subsets a tag at a time, and returns the best one of any size that may be given."""
    size = conflicts.shape[-1]

    def best_of(beam: tf.Tensor, values: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor]:
        values, places = tf.math.top_k(tf.reshape(values, [-1, BEAM_WIDTH * size]), count)
        return tf.gather(beam, places // size, batch_dims=1) + tf.one_hot(places % size, size), values

    def grow(
        length: tf.Tensor, beam: tf.Tensor, alive: tf.Tensor, best: tf.Tensor, best_value: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        allowed = alive[:, :, None] & usable[:, None] & (tf.matmul(beam, conflicts) == 0)
        values, may_give = worth(beam)
        values = tf.where(allowed & ~_reached_before(beam, length), values, EXCLUDED)
        found, value = best_of(beam, tf.where(may_give, values, EXCLUDED), 1)
        best = tf.where(value > best_value, found[:, 0], best)
        beam, values = best_of(beam, values, BEAM_WIDTH)
        return length + 1, beam, values > EXCLUDED, best, tf.maximum(value, best_value)

    empty = tf.zeros_like(conflicts[:, 0])
    beam = tf.stack([empty] * BEAM_WIDTH, axis=1)
    alive = beam[:, :, 0] + tf.one_hot(0, BEAM_WIDTH) > 0
    start = (0.0, beam, alive, empty, empty[:, :1] + EXCLUDED)
    return tf.while_loop(lambda length, *_: length < k, grow, start)[3]


def _reached_before(beam: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    """Marks the additions that give a subset which a better member of the beam also grows into."""
    one_apart = tf.matmul(beam, beam, transpose_b=True) == length - 1
    better = tf.range(BEAM_WIDTH)[None] < tf.range(BEAM_WIDTH)[:, None]
    return tf.matmul(tf.cast(one_apart & better, beam.dtype), beam) > 0
