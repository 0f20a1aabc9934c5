"""Scores for tags from their words alone."""

from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.tagging.scorer import Scorer
from d2ia_tf.tagging.word_reference import Reference

_LEAST_SHARE = 1e-5


@keras.saving.register_keras_serializable(package="d2ia_tf")
class WordScorer(Scorer):
    """From a row of unit embeddings, the whole photo's and then its windows', to a logit per tag.

    A word's evidence is its z-score on the whole photo plus that in its best region. The z-scores are against
    a fixed list of words, so that a tag's score depends on no other tag and no other photo.
    """

    def __init__(self, tag_count: int, width: int, axes: int, slope: float, **kwargs: Any) -> None:
        super().__init__(quality="sigmoid", **kwargs)
        self.tag_count, self.width, self.axes, self.slope = tag_count, width, axes, slope
        self.directions = self.add_weight((width, tag_count), "zeros", trainable=False, name="directions")
        self.spread = self.add_weight((width, axes), "zeros", trainable=False, name="spread")
        self.bias = self.add_weight((tag_count,), "zeros", trainable=False, name="bias")
        self.built = True

    @classmethod
    def of(cls, directions: np.ndarray, reference: Reference, slope: float, bias: float | np.ndarray) -> Self:
        scorer = cls(len(directions), directions.shape[1], reference.spread.shape[1], slope)
        scorer.set_weights([directions.T, reference.spread, np.broadcast_to(bias, len(directions))])
        return scorer

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.logits(self.z_scores(features))

    def z_scores(self, features: tf.Tensor) -> tf.Tensor:
        """[images, regions, tags]."""
        regions = tf.reshape(features, [-1, self.width])
        variances = tf.reduce_sum(tf.square(tf.matmul(regions, self.spread)), axis=1, keepdims=True)
        z_scores = tf.matmul(regions * tf.math.rsqrt(variances + 1e-12), self.directions)
        return tf.reshape(z_scores, [-1, features.shape[-1] // self.width, self.tag_count])

    def logits(self, z_scores: tf.Tensor) -> tf.Tensor:
        return self.slope * (z_scores[:, 0] + tf.reduce_max(z_scores, axis=1)) + self.bias

    def get_config(self) -> dict[str, Any]:
        names = ("tag_count", "width", "axes", "slope")
        return super().get_config() | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable(package="d2ia_tf")
class NamingScorer(WordScorer):
    """For a vocabulary that has a word for nearly everything: the logit that people would name each tag.

    The words compete to name each region, and start from a `preference`. A tag's logit gains the log of the
    share of the `attention` that it wins, so `dog` beats `retriever`, and a subject beats a detail.
    """

    def __init__(
        self, tag_count: int, *arguments: Any, regions: int, sharpness: float, **kwargs: Any
    ) -> None:
        super().__init__(tag_count, *arguments, **kwargs)
        self.regions, self.sharpness = regions, sharpness
        self.preference = self.add_weight((tag_count,), "zeros", trainable=False, name="preference")
        self.attention = self.add_weight((regions, 1), "zeros", trainable=False, name="attention")

    def logits(self, z_scores: tf.Tensor) -> tf.Tensor:
        names = tf.nn.softmax(self.sharpness * z_scores + self.preference)
        shares = tf.reduce_sum(self.attention * names, axis=1)
        return super().logits(z_scores) + tf.math.log(shares + _LEAST_SHARE)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"regions": self.regions, "sharpness": self.sharpness}
