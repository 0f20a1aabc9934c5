"""Fixed rescalings: of features before a network, and of scores after one."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf


@keras.saving.register_keras_serializable(package="d2ia_tf")
class FeatureScaling(keras.layers.Layer):
    """Brings features to a mean square of 1, so that a learning rate means the same on any data set.

    All features share one factor: one each would blow up the faint last components of a PCA. With
    `per_image`, every image gets the same length too.
    """

    def __init__(self, per_image: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.per_image = per_image

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.centre = self.add_weight(input_shape[-1:], "zeros", trainable=False, name="centre")
        self.spread = self.add_weight((), "ones", trainable=False, name="spread")

    def set_moments(self, mean: np.ndarray, variance: np.ndarray) -> None:
        self.set_weights([mean, np.asarray(np.sqrt(variance.mean()) or 1)])

    def call(self, features: tf.Tensor) -> tf.Tensor:
        scaled = (features - self.centre) / self.spread
        if not self.per_image:
            return scaled
        return scaled * tf.math.rsqrt(tf.reduce_mean(tf.square(scaled), -1, keepdims=True) + 1e-12)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "per_image": self.per_image}


@keras.saving.register_keras_serializable(package="d2ia_tf")
class UnitRange(keras.layers.Layer):
    """Stretches each image's scores to run from 0 to 1. Where all are equal, all become 1."""

    def call(self, scores: tf.Tensor) -> tf.Tensor:
        below_best = tf.reduce_max(scores, -1, keepdims=True) - scores
        return 1 - tf.math.divide_no_nan(below_best, tf.reduce_max(below_best, -1, keepdims=True))
