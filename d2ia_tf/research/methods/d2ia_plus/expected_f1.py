"""The selector of `d2ia-plus`."""

from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.models.best_subsets import BestSubsets, among
from d2ia_tf.models.subset_search import Candidates, Rule, new_content
from d2ia_tf.research.methods.d2ia_plus.regrouping import regrouping
from d2ia_tf.semantics.vocabulary import Vocabulary

_COST_OF_A_PATH = 0.25  # a path pays for itself from a score of F1 / 2


@keras.saving.register_keras_serializable(package="d2ia_tf")
class ExpectedF1(BestSubsets):
    """For a scorer with `expectations`: each tag's expected path score, and the number of true paths.

    With `regroups`, later subsets serve the union's F1, and need bring no new tag. It is the default since
    that is what a stored model which does not name it was trained with.
    """

    saved_arguments = ("diversity", "regroups", "hidden")

    def __init__(
        self,
        vocabulary: Vocabulary,
        diversity: float,
        regroups: bool = True,
        hidden: Iterable[int] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary, diversity, hidden, **kwargs)
        self.regroups = regroups
        self.never_nested = not regroups

    @property
    def rule(self) -> Rule:
        return regrouping if self.regroups else new_content

    def candidates(
        self, scorer: Any, features: tf.Tensor, size: int, banned: tf.Tensor | None
    ) -> tuple[tf.Tensor, Candidates]:
        scores, true_paths = scorer.expectations(features)
        paths = self.vocabulary.path_table.count_alone.astype(np.float32)
        tags, usable = self.best_tags(scores - _COST_OF_A_PATH * np.abs(paths - 1), size, banned)
        own_scores = tf.gather(scores, tags, batch_dims=1)
        implies = among(tags, self.vocabulary.implications)
        return tags, Candidates(
            own_scores, tf.gather(paths, tags), tf.maximum(true_paths, 1), implies, usable
        )
