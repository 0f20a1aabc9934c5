"""The one graph from features to an answer. Tagging, reviewing, evaluating and exporting all run it."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from d2ia_tf.dpp.randomness import streams
from d2ia_tf.models.protocols import DecisionRule, SubsetSelector, TagScorer
from d2ia_tf.runtime.records import Request

_KEY_TAGS, _KEY_STEPS = 4, 32


def answer_graph(
    scorer: TagScorer,
    selector: SubsetSelector,
    decisions: Mapping[str, DecisionRule],
    request: Request,
    *,
    features: tf.Tensor,
    banned: tf.Tensor,
    min_score: tf.Tensor | float,
    seed: tf.Tensor | int = 0,
    keys: tf.Tensor | None = None,
) -> dict[str, tf.Tensor]:
    """Gives `scores` [images, tags], and two tables of tag indices that are padded with -1.

    `ranked` is what the selector gave, best first; a sampler's may repeat. `subsets` [images, subsets, k]
    is what users see: each subset once, with its best tag first and no tag below `min_score`. A decision
    rule gives one subset, of any size.

    An image's random draws depend only on the seed and its key, which by default comes from its scores.
    """
    scores = scorer.probability(features)
    if request.decision is None:
        stream = streams(seed, _keys_of(scores) if keys is None else keys) if selector.is_random else None
        count = selector.count_for(request.subsets)
        ranked = selector.select(scorer, features, stream, request.k, count, request.diversity, banned)
    else:
        chosen = decisions[request.decision](features, tf.where(banned, -np.inf, scorer(features))) & ~banned
        ranked = tf.where(chosen, tf.range(chosen.shape[1]), -1)[:, None]
    subsets = _best_tag_first(ranked, scores, min_score)
    if subsets.shape[1] > 1:
        subsets = _first_different(subsets, request.subsets, selector.never_nested)
    return {"scores": scores, "ranked": ranked, "subsets": subsets}


def _keys_of(scores: tf.Tensor) -> tf.Tensor:
    """From the best tags and their rough scores, which another processor's rounding seldom changes."""
    best, tags = tf.math.top_k(scores, min(_KEY_TAGS, scores.shape[1]))
    parts = tf.concat([tags, tf.cast(tf.round(best * _KEY_STEPS), tf.int32)], 1)
    return tf.cast(streams(*tf.unstack(parts, axis=1)), tf.int64)


def _best_tag_first(subsets: tf.Tensor, scores: tf.Tensor, min_score: tf.Tensor | float) -> tf.Tensor:
    size = subsets.shape[2]
    subsets = -tf.math.top_k(-subsets, size).values  # by index first, so that equal scores fall in one order
    own = tf.gather(tf.pad(scores, [[0, 0], [1, 0]], constant_values=-1), subsets + 1, batch_dims=1)
    own, order = tf.math.top_k(own, size)
    return tf.where(own >= min_score, tf.gather(subsets, order, batch_dims=2), -1)


def _first_different(subsets: tf.Tensor, most: int, never_nested: bool) -> tf.Tensor:
    """Drops the subsets that are empty, repeat an earlier one or, if `never_nested`, lie inside another."""
    same = tf.reduce_all(subsets[:, :, None] == subsets[:, None], axis=3)
    repeats = tf.reduce_any(same & np.tri(subsets.shape[1], k=-1, dtype=bool), axis=2)
    is_new = ~repeats & (subsets[:, :, 0] >= 0)
    if never_nested:
        shared = tf.reduce_any(subsets[:, :, None, :, None] == subsets[:, None, :, None], axis=4)
        inside = tf.reduce_all(shared | (subsets[:, :, None] < 0), axis=3)
        is_new &= ~tf.reduce_any(inside & ~same, axis=2)
    kept, places = tf.math.top_k(tf.cast(is_new, tf.float32), most)
    return tf.where(kept[:, :, None] > 0, tf.gather(subsets, places, batch_dims=1), -1)
