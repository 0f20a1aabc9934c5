"""The selector of `d2ia-plus`."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.dpp.sampler import tags_at
from d2ia_tf.methods.d2ia_plus.path_scorer import PathScorer
from d2ia_tf.methods.d2ia_plus.subset_search import Candidates, search_subsets
from d2ia_tf.semantics.metrics import padded
from d2ia_tf.semantics.vocabulary import Vocabulary
from d2ia_tf.tagging.selectors import Selector

_FEWEST_CANDIDATES = 16
_COST_OF_A_PATH = 0.25  # a path pays for itself from a score of F1 / 2


@keras.saving.register_keras_serializable(package="d2ia_tf")
class ExpectedF1(Selector):
    """The distinct subset of best expected F1, then others that each add to those before. It draws nothing.

    At a `diversity` of 0 later subsets serve the union's F1; at 1 they bring as many new tags as they can.
    """

    takes_diversity = True
    saved_arguments = ("diversity",)

    def __init__(self, vocabulary: Vocabulary, diversity: float, **kwargs: Any) -> None:
        super().__init__(vocabulary, **kwargs)
        self.diversity = diversity

    def select(
        self,
        scorer: Any,
        features: tf.Tensor,
        stream: tf.Tensor,
        k: int,
        count: int,
        diversity: float | None,
        banned: tf.Tensor | None = None,
    ) -> tf.Tensor:
        size = min(max(_FEWEST_CANDIDATES, 3 * k, k + count), len(self.vocabulary))
        tags, candidates = self.candidates(scorer, features, size)
        chosen = search_subsets(candidates, k, count, self.diversity if diversity is None else diversity)
        is_chosen, places = tf.math.top_k(tf.cast(chosen, tf.int32), k)
        return tags_at(tf.where(is_chosen > 0, places, -1), tags)

    def candidates(self, scorer: PathScorer, features: tf.Tensor, size: int) -> tuple[tf.Tensor, Candidates]:
        vocabulary = self.vocabulary
        scores, true_paths = scorer.expectations(features)
        paths = vocabulary.path_table.count_alone.astype(np.float32)
        tags = tf.math.top_k(scores - _COST_OF_A_PATH * np.abs(paths - 1), size).indices
        # What a tag implies is a short list, where a table of all pairs would grow with the tags squared.
        implied = tf.gather(padded(vocabulary.implications), tags)
        implies = tf.reduce_any(implied[:, :, None] == tags[:, None, :, None], axis=3)
        conflicts = implies | tf.transpose(implies, [0, 2, 1])
        tables = (tf.cast(table, tf.float32) for table in (conflicts, implies))
        own_scores = tf.gather(scores, tags, batch_dims=1)
        return tags, Candidates(own_scores, tf.gather(paths, tags), tf.maximum(true_paths, 1), *tables)
