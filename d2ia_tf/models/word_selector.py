"""The selector of the taggers that work from words."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from d2ia_tf.models.best_subsets import BestSubsets, among
from d2ia_tf.models.subset_search import Candidates, Rule, new_content
from d2ia_tf.semantics.hierarchy import paired
from d2ia_tf.semantics.vocabulary import Vocabulary


@keras.saving.register_keras_serializable(package="d2ia_tf")
class WordSubsets(BestSubsets):
    """Needs only a scorer's probabilities, and chooses no tag whose probability is below `floor`.

    `alike` are pairs of tags that say the same, and are kept apart as synonyms are; unlike synonyms they do
    not chain. A tag gives way to its likeliest descendant, by `deference` times that one's probability.
    With `rewords`, a later subset may also hold a broader word for something shown: `child` after `boy`.
    """

    saved_arguments: tuple[str, ...] = ("diversity", "hidden", "floor", "alike", "deference", "rewords")
    fewest_candidates = 24

    def __init__(
        self,
        vocabulary: Vocabulary,
        diversity: float = 0.3,
        hidden: Iterable[int] = (),
        floor: float = 0.15,
        alike: Iterable[Sequence[int]] = (),
        deference: float = 0.7,
        rewords: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary, diversity, hidden, **kwargs)
        self.floor, self.deference, self.rewords = floor, deference, rewords
        self._alike = np.array(list(alike), np.int32).reshape(-1, 2)  # Keras would track each pair of a list

    @property
    def alike(self) -> list[list[int]]:
        return self._alike.tolist()

    @property
    def rule(self) -> Rule:
        return functools.partial(new_content, rewords=self.rewords)

    def candidates(
        self, scorer: Any, features: tf.Tensor, size: int, banned: tf.Tensor | None
    ) -> tuple[tf.Tensor, Candidates]:
        probabilities = scorer.probability(features)
        tags, usable = self.best_tags(probabilities, size, banned)
        score = tf.gather(probabilities, tags, batch_dims=1)
        usable &= score >= self.floor
        score *= tf.cast(usable, tf.float32)
        below = tf.reduce_max(score[:, :, None] * among(tags, self.vocabulary.ancestor_table), axis=1)
        score -= self.deference * tf.minimum(score, below)
        true_paths = tf.maximum(tf.reduce_sum(score, axis=1), 1)
        implies = among(tags, self.vocabulary.implications + self._alike_table())
        return tags, Candidates(score, tf.ones_like(score), true_paths, implies, usable)

    def _alike_table(self) -> sparse.csr_array:
        return paired(self.alike, len(self.vocabulary))
