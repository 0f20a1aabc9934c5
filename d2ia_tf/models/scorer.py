"""The half of a tagger that turns features into a quality per tag."""

from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.errors import InputError

QUALITIES = ("exp", "sigmoid", "identity")


@keras.saving.register_keras_serializable(package="d2ia_tf")
class Scorer(keras.Model):
    """Wraps a Keras `network` that gives one output per tag.

    `quality` says how an output becomes the DPP's quality q: "exp" or "sigmoid" of a logit, or "identity"
    for outputs that already lie in [0, 1].
    """

    noise_width = 0

    def __init__(self, network: keras.Layer | None = None, quality: str = "sigmoid", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if quality not in QUALITIES:
            raise InputError(f"quality must be one of {', '.join(QUALITIES)}; got {quality!r}")
        self.network: Any = network
        self.quality = quality

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        if self.network is not None and not self.network.built:
            self.network.build(input_shape)

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.network(features)

    def log_quality(self, outputs: tf.Tensor) -> tf.Tensor:
        """Never falls as an output rises, so candidates can be picked from the outputs."""
        if self.quality == "identity":
            return tf.math.log(tf.maximum(outputs, 0))
        return outputs if self.quality == "exp" else tf.math.log_sigmoid(outputs)

    def probability(self, features: tf.Tensor) -> tf.Tensor:
        """The noise-free estimate, from 0 to 1, that each tag applies."""
        outputs = self(features)
        return tf.clip_by_value(outputs, 0, 1) if self.quality == "identity" else tf.sigmoid(outputs)

    def get_config(self) -> dict[str, Any]:
        config = {"name": self.name}
        if self.network is None:  # a subclass that is its own network
            return config
        return config | {
            "network": keras.saving.serialize_keras_object(self.network),
            "quality": self.quality,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        if "network" in config:
            config = config | {"network": keras.saving.deserialize_keras_object(config["network"])}
        return cls(**config)


def linear_scorer(kernel: np.ndarray, bias: np.ndarray, quality: str) -> Scorer:
    scorer = Scorer(keras.layers.Dense(len(bias)), quality)
    scorer.build((None, len(kernel)))
    scorer.network.set_weights([kernel, bias])
    return scorer
