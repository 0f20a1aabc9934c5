"""The selector of `learn`."""

from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.models.best_subsets import among
from d2ia_tf.models.subset_search import Candidates
from d2ia_tf.models.word_selector import WordSubsets
from d2ia_tf.semantics.hierarchy import LAYER_DECAY
from d2ia_tf.semantics.vocabulary import Vocabulary


@keras.saving.register_keras_serializable(package="d2ia_tf")
class LearnedSubsets(WordSubsets):
    """Of the tags that apply with a chance of `floor` or more, it chooses those that the person would give.

    The `parents` also earn what semantic F1 pays them where one of its descendants is given.
    """

    saved_arguments = ("diversity", "hidden", "floor", "alike", "parents")

    def __init__(self, vocabulary: Vocabulary, parents: Iterable[int] = (), **kwargs: Any) -> None:
        super().__init__(vocabulary, **kwargs)
        self.parents = tuple(map(int, parents))

    def candidates(
        self, scorer: Any, features: tf.Tensor, size: int, banned: tf.Tensor | None
    ) -> tuple[tf.Tensor, Candidates]:
        applies, given = scorer.expectations(features)
        unlikely = applies < self.floor
        descendants = self.vocabulary.ancestor_table.sum(axis=0)
        is_parent = np.isin(np.arange(len(descendants)), self.parents)
        as_parent = (is_parent * LAYER_DECAY / np.maximum(descendants, 1)).astype(np.float32)
        worth = given + as_parent * (applies - given)
        tags, usable = self.best_tags(worth, size, unlikely if banned is None else unlikely | banned)
        score = tf.gather(worth, tags, batch_dims=1)
        true_paths = tf.maximum(tf.reduce_sum(given, axis=1), 1)
        implies = among(tags, self.vocabulary.implications + self._alike_table())
        return tags, Candidates(score, tf.ones_like(score), true_paths, implies, usable)
