"""The scorer of `learn`."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.learning.fitting import APPLIES, GIVEN, Weights
from d2ia_tf.models.scorer import Scorer

_WINDOWS_WEIGHT = 2.0


@keras.saving.register_keras_serializable(package="d2ia_tf")
class LearnedScorer(Scorer):
    """Adds a linear function of a photo's embeddings, `width` wide, to the logits of other scorers.

    Tag i starts from column `columns[i]` of the `starts` side by side. A new scorer adds nothing.
    """

    def __init__(self, starts: Sequence[Scorer], columns: Sequence[int], width: int, **kwargs: Any) -> None:
        super().__init__(quality="sigmoid", **kwargs)
        self.starts, self.columns, self.width = list(starts), np.array(columns, np.int32), width
        self.tag_count = len(columns)
        shape = (2, len(columns))
        self.slope = self.add_weight(shape, "ones", trainable=False, name="slope")
        self.kernel = self.add_weight((width, 2 * len(columns)), "zeros", trainable=False, name="kernel")
        self.bias = self.add_weight(shape, "zeros", trainable=False, name="bias")
        self.built = True

    def assign(self, weights: Weights) -> None:
        self.slope.assign(weights.slope)
        self.kernel.assign(weights.kernel.reshape(self.width, -1))
        self.bias.assign(weights.bias)

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.heads(features)[:, APPLIES]

    def expectations(self, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The chances that each tag applies, and that it is the one that the person would give."""
        return chances_of(self.heads(features))

    def heads(self, features: tf.Tensor) -> tf.Tensor:
        """Logits [images, heads, tags]."""
        moves = tf.reshape(self.summaries(features) @ self.kernel, [-1, *self.bias.shape])
        return self.slope * self.starting_logits(features) + moves + self.bias

    def starting_logits(self, features: tf.Tensor) -> tf.Tensor:
        heads = [
            start.heads(features) if isinstance(start, LearnedScorer) else tf.stack([start(features)] * 2, 1)
            for start in self.starts
        ]
        return tf.gather(tf.concat(heads, 2), self.columns, axis=2)

    def summaries(self, features: tf.Tensor) -> tf.Tensor:
        """One vector for each photo, from the embeddings of the whole and of its windows."""
        regions = tf.reshape(features, [-1, features.shape[-1] // self.width, self.width])
        return regions[:, 0] + _WINDOWS_WEIGHT * tf.reduce_mean(regions, axis=1)

    def get_config(self) -> dict[str, Any]:
        starts = [keras.saving.serialize_keras_object(start) for start in self.starts]
        return super().get_config() | {
            "starts": starts,
            "columns": self.columns.tolist(),
            "width": self.width,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"starts": keras.saving.deserialize_keras_object(config["starts"])})


def chances_of(heads: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    chances = tf.sigmoid(heads)
    return chances[:, APPLIES], tf.minimum(chances[:, GIVEN], chances[:, APPLIES])
