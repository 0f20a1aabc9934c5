"""The rule for later subsets in models with `regroups`, which may repeat the tags of earlier ones."""

import tensorflow as tf

from d2ia_tf.models.subset_search import Candidates, Worth, shared_with, total

_UNION_WEIGHT = 60.0
_REDUNDANT = 1e3  # outweighs any F1, so a tag that says nothing new is only ever a last resort


def regrouping(candidates: Candidates, earlier: tf.Tensor, diversity: tf.Tensor) -> Worth:
    """A subset is worth its own F1 and that of the union with the earlier ones, from which it must differ.

    It loses for overlapping them, and more for lying wholly inside one. `diversity` shifts the balance from
    the union to those two.
    """
    score, paths = candidates.score, candidates.paths
    true_paths = candidates.true_paths[:, None, None]
    count = tf.reduce_sum(tf.reduce_max(earlier, axis=2), axis=1)[:, None, None]
    shown = tf.reduce_max(earlier, axis=1)
    shown_score, shown_paths = (tf.reduce_sum(shown * each, axis=1)[:, None, None] for each in (score, paths))
    implied = (1 - shown) * tf.reduce_max(shown[:, :, None] * candidates.implies, axis=1)
    union_weight = tf.minimum(count, 1) * _UNION_WEIGHT * (1 - diversity) ** 3

    def worth(beam: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        own_f1 = 2 * total(beam, score) / (total(beam, paths) + true_paths)
        # A descendant of a shown tag is charged a path, though F1 lets it in free; else any guess would do.
        union_f1 = 2 * (shown_score + total(beam, (1 - shown) * score))
        union_f1 /= shown_paths + total(beam, (1 - shown) * paths) + true_paths
        shared = shared_with(beam, earlier)
        sizes = tf.reduce_sum(beam, axis=2)[:, :, None] + 1 + tf.reduce_sum(earlier, axis=2)[:, None]
        either = tf.maximum(sizes[..., None] - shared, 1)
        overlap = tf.reduce_sum(shared / either, axis=2) / tf.maximum(count, 1)
        inside = tf.cast(tf.reduce_max(shared, axis=2) == total(beam, tf.ones_like(score)), tf.float32)
        repetition = diversity * (overlap + inside) + _REDUNDANT * total(beam, implied)
        return own_f1 + union_weight * union_f1 - repetition, ~tf.reduce_any(shared == either, axis=2)

    return worth
