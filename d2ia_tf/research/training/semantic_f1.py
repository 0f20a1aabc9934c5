"""Semantic F1 as a Keras metric: the rule of `semantics.path_table`, inside the graph."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from d2ia_tf.limits import check_k
from d2ia_tf.models.selectors import HasVocabulary
from d2ia_tf.semantics.metrics import padded
from d2ia_tf.semantics.vocabulary import Vocabulary


@keras.saving.register_keras_serializable(package="d2ia_tf")
class SemanticF1(HasVocabulary, keras.metrics.Accuracy):
    """The mean semantic F1, as a fraction, against completed 0/1 labels.

    The predicted set is the `k` tags of highest score or, without `k`, the tags that score above `threshold`.
    It is an `Accuracy` so that `EarlyStopping` and `ModelCheckpoint` know that higher is better.
    """

    saved_arguments = ("k", "threshold")

    def __init__(
        self, vocabulary: Vocabulary, k: int | None = None, threshold: float = 0.5, name: str = "semantic_f1"
    ) -> None:
        super().__init__(name=name)
        if k is not None:
            check_k(k, len(vocabulary))
        self.vocabulary, self.k, self.threshold = vocabulary, k, threshold

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        scores = tf.cast(y_pred, tf.float32)
        if self.k is None:
            chosen = scores > self.threshold
        else:
            best = tf.math.top_k(scores, self.k).indices
            chosen = tf.reduce_any(best[:, :, None] == tf.range(len(self.vocabulary)), axis=1)
        f1 = self.per_image(tf.cast(y_true, tf.float32) > 0, chosen)
        keras.metrics.Mean.update_state(self, f1, sample_weight)

    def per_image(self, truth: tf.Tensor, chosen: tf.Tensor) -> tf.Tensor:
        path_table = self.vocabulary.path_table
        true, predicted = (tf.cast(self._paths_of(tags), tf.float32) for tags in (truth, chosen))
        matches = tf.gather(tf.cast(chosen, tf.float32), path_table.tags, axis=1) * path_table.weights.astype(
            "f4"
        )
        score = tf.reduce_sum(true * tf.reduce_max(matches, axis=2), axis=1)
        return tf.math.divide_no_nan(2 * score, tf.reduce_sum(true + predicted, axis=1))

    def _paths_of(self, has: tf.Tensor) -> tf.Tensor:
        """From bool [images, tags] to bool [images, paths]."""
        return tf.transpose(self.vocabulary.path_table.of_sets(tf.transpose(has), _TensorSets))


class _TensorSets:
    """`BitSets` for bool tensors [rows, images]."""

    rows, only = staticmethod(tf.gather), staticmethod(tf.logical_and)

    @staticmethod
    def stack(parts: list[tf.Tensor]) -> tf.Tensor:
        return tf.concat(parts, axis=0)

    @staticmethod
    def any_of(table: sparse.csr_array, flags: tf.Tensor) -> tf.Tensor:
        return _count(table, flags) > 0

    @staticmethod
    def two_of(table: sparse.csr_array, flags: tf.Tensor) -> tf.Tensor:
        return _count(table, flags) > 1


def _count(table: sparse.csr_array, flags: tf.Tensor) -> tf.Tensor:
    counts = tf.pad(tf.cast(flags, tf.int32), [[1, 0], [0, 0]])
    return tf.reduce_sum(tf.gather(counts, padded(table) + np.int32(1)), axis=1)
