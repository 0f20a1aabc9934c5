"""The selector of `learn`."""

from collections.abc import Iterable
from typing import Any, cast

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.models.best_subsets import among
from d2ia_tf.models.protocols import ExpectingTagScorer, TagScorer
from d2ia_tf.models.subset_search import Candidates
from d2ia_tf.models.word_selector import WordSubsets
from d2ia_tf.semantics.hierarchy import LAYER_DECAY
from d2ia_tf.semantics.vocabulary import Vocabulary


@keras.saving.register_keras_serializable(package="d2ia_tf")
class LearnedSubsets(WordSubsets):
    """Of the tags that apply with a chance of `floor` or more, it chooses those that the person would give.

    A tag that applies and would not be given is still worth the share `unsaid`, since people leave out
    true keywords. For the `parents`, that share is `parent_weight` times what semantic F1 pays where a
    descendant is given.
    """

    saved_arguments = ("diversity", "hidden", "floor", "alike", "parents", "unsaid", "parent_weight")

    def __init__(
        self,
        vocabulary: Vocabulary,
        parents: Iterable[int] = (),
        unsaid: float = 0.0,
        parent_weight: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary, **kwargs)
        self.parents, self.unsaid, self.parent_weight = tuple(map(int, parents)), unsaid, parent_weight

    def candidates(
        self, scorer: TagScorer, features: tf.Tensor, size: int, banned: tf.Tensor | None
    ) -> tuple[tf.Tensor, Candidates]:
        applies, given = cast(ExpectingTagScorer, scorer).expectations(features)
        unlikely = applies < self.floor
        descendants = self.vocabulary.ancestor_table.sum(axis=0)
        is_parent = np.isin(np.arange(len(descendants)), self.parents)
        share = np.where(
            is_parent, self.parent_weight * LAYER_DECAY / np.maximum(descendants, 1), self.unsaid
        )
        worth = given + share.astype(np.float32) * (applies - given)
        tags, usable = self.best_tags(worth, size, unlikely if banned is None else unlikely | banned)
        score = tf.gather(worth, tags, batch_dims=1)
        true_paths = tf.maximum(tf.reduce_sum(given, axis=1), 1)
        implies = among(tags, self.vocabulary.implications + self._alike_table())
        return tags, Candidates(score, tf.ones_like(score), true_paths, implies, usable)
