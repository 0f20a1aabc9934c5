"""Scores for tags from their words alone."""

from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.word_reference import Reference

_LEAST_SHARE = 1e-5


class ScorerFromWords(Scorer):
    """From a row of unit embeddings, the whole photo's and then its windows', to a logit per tag.

    The z-scores are against a fixed list of words, so that they depend on no other tag and no other photo.
    """

    saved_arguments: tuple[str, ...] = ("tag_count", "width", "axes")

    def __init__(self, tag_count: int, width: int, axes: int, **kwargs: Any) -> None:
        super().__init__(quality="sigmoid", **kwargs)
        self.tag_count, self.width, self.axes = tag_count, width, axes
        self.directions = self.add_weight((width, tag_count), "zeros", trainable=False, name="directions")
        self.spread = self.add_weight((width, axes), "zeros", trainable=False, name="spread")
        self.bias = self.add_weight((tag_count,), "zeros", trainable=False, name="bias")
        self.built = True

    def z_scores(self, features: tf.Tensor) -> tf.Tensor:
        """[images, regions, tags]."""
        regions = tf.reshape(features, [-1, self.width])
        variances = tf.reduce_sum(tf.square(tf.matmul(regions, self.spread)), axis=1, keepdims=True)
        z_scores = tf.matmul(regions * tf.math.rsqrt(variances + 1e-12), self.directions)
        return tf.reshape(z_scores, [-1, features.shape[-1] // self.width, self.tag_count])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {name: getattr(self, name) for name in self.saved_arguments}


@keras.saving.register_keras_serializable(package="d2ia_tf")
class WordScorer(ScorerFromWords):
    """A word's evidence is its z-score on the whole photo plus that in its best region."""

    saved_arguments = (*ScorerFromWords.saved_arguments, "slope")

    def __init__(self, tag_count: int, width: int, axes: int, slope: float, **kwargs: Any) -> None:
        super().__init__(tag_count, width, axes, **kwargs)
        self.slope = slope

    @classmethod
    def of(cls, directions: np.ndarray, reference: Reference, slope: float, bias: float | np.ndarray) -> Self:
        scorer = cls(len(directions), directions.shape[1], reference.spread.shape[1], slope)
        scorer.set_weights([directions.T, reference.spread, np.broadcast_to(bias, len(directions))])
        return scorer

    def call(self, features: tf.Tensor) -> tf.Tensor:
        z_scores = self.z_scores(features)
        return self.slope * (z_scores[:, 0] + tf.reduce_max(z_scores, axis=1)) + self.bias


@keras.saving.register_keras_serializable(package="d2ia_tf")
class NamingScorer(ScorerFromWords):
    """For a vocabulary that has a word for nearly everything: the logit that people would name each tag.

    The words compete to name each region, and start from a `preference`. A tag's logit rises with the log of
    the share of the `attention` that it wins, so `dog` beats `retriever`. It also rises with how far the
    whole photo's z-score lies above its regions' mean, so a subject beats its setting. `slopes` weigh both.
    """

    saved_arguments = (*ScorerFromWords.saved_arguments, "regions")

    def __init__(self, tag_count: int, width: int, axes: int, regions: int, **kwargs: Any) -> None:
        super().__init__(tag_count, width, axes, **kwargs)
        self.regions = regions
        self.preference = self.add_weight((tag_count,), "zeros", trainable=False, name="preference")
        self.attention = self.add_weight((regions, 1), "zeros", trainable=False, name="attention")
        self.slopes = self.add_weight((2,), "zeros", trainable=False, name="slopes")

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.logits_and_shares(features)[0]

    def logits_and_shares(self, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Also each word's share of each region, [images, regions, tags]."""
        z_scores = self.z_scores(features)
        shares = tf.nn.softmax(z_scores + self.preference)
        won = tf.math.log(tf.reduce_sum(self.attention * shares, axis=1) + _LEAST_SHARE)
        salience = z_scores[:, 0] - tf.reduce_mean(z_scores, axis=1)
        return self.slopes[0] * won + self.slopes[1] * salience + self.bias, shares
