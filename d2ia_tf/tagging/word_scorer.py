"""Scores for tags from their words alone."""

from typing import Any

import keras
import tensorflow as tf

from d2ia_tf.tagging.scorer import Scorer


@keras.saving.register_keras_serializable(package="d2ia_tf")
class WordScorer(Scorer):
    """From a row of unit embeddings, the whole photo's and then its windows', to a logit per tag.

    A cosine is standardised by those that a fixed list of words has with the same region, so that no tag's
    score depends on the other tags.
    """

    def __init__(self, tag_count: int, width: int, **kwargs: Any) -> None:
        super().__init__(quality="sigmoid", **kwargs)
        self.tag_count, self.width = tag_count, width
        self.words = self.add_weight((tag_count, width), "zeros", trainable=False, name="words")
        self.spread = self.add_weight((width, width), "identity", trainable=False, name="spread")
        self.bias = self.add_weight((tag_count,), "zeros", trainable=False, name="bias")
        self.built = True

    def call(self, features: tf.Tensor) -> tf.Tensor:
        regions = tf.reshape(features, [-1, features.shape[-1] // self.width, self.width])
        deviations = tf.sqrt(tf.reduce_sum(tf.square(regions @ self.spread), -1, keepdims=True) + 1e-12)
        scores = tf.matmul(regions / deviations, self.words, transpose_b=True)
        return 0.9 * (scores[:, 0] + tf.reduce_max(scores, axis=1)) + self.bias

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"tag_count": self.tag_count, "width": self.width}
