"""The generator's inner part (Eq. 3)."""

from typing import Any

import keras
import tensorflow as tf
import tensorflow_probability as tfp

from d2ia_tf.dpp.randomness import streams, uniforms
from d2ia_tf.errors import InputError
from d2ia_tf.models.scorer import Scorer


class NoisyScorer(Scorer):
    """Logits of q = sigmoid(...), from features and noise. Called without noise, it takes z = 0."""

    def noise(self, stream: tf.Tensor) -> tf.Tensor:
        """z from U[-1, 1], [images, noise_width]. By the quantile, so that each image has its own stream."""
        chances = uniforms(streams(stream, 0), self.noise_width)
        return tfp.distributions.Uniform(-1.0, 1.0).quantile(tf.transpose(chances))

    def under_noises(self, features: tf.Tensor, stream: tf.Tensor) -> tf.Tensor:
        """Logits [images, noises, tags] for streams [images, noises]."""
        noises = stream.shape[1]
        logits = self(tf.repeat(features, noises, axis=0), self.noise(tf.reshape(stream, [-1])))
        return tf.reshape(logits, [-1, noises, logits.shape[-1]])


@keras.saving.register_keras_serializable(package="d2ia_tf")
class Generator(NoisyScorer):
    """The logits of q = sigmoid(W^T [features; noise] + b). Called without noise, it takes z = 0.

    `noise_scale` and `bias_scale` are the standard deviations of W's noise rows and of b at the start, and
    `bias_offset` is b's mean. About -10 keeps the sigmoid in its exponential part, where it is DIA's quality.
    The features are multiplied by `feature_scale` first, so that a rate can mean the same in any unit.
    """

    def __init__(
        self,
        tag_count: int,
        noise_width: int = 50,
        noise_scale: float = 0.001,
        bias_scale: float = 0.01,
        bias_offset: float = 0.0,
        feature_scale: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(quality="sigmoid", **kwargs)
        self.tag_count, self.noise_width = tag_count, noise_width
        self.noise_scale, self.bias_scale, self.bias_offset = noise_scale, bias_scale, bias_offset
        self.feature_scale = feature_scale

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        normal = keras.initializers.RandomNormal
        self.kernel = self.add_weight((input_shape[-1], self.tag_count), "glorot_uniform", name="kernel")
        self.noise_kernel = self.add_weight(
            (self.noise_width, self.tag_count), normal(stddev=self.noise_scale), name="noise_kernel"
        )
        self.bias = self.add_weight((self.tag_count,), normal(self.bias_offset, self.bias_scale), name="bias")

    def call(self, features: tf.Tensor, noise: tf.Tensor | None = None) -> tf.Tensor:
        logits = tf.nn.bias_add(self.feature_scale * tf.matmul(features, self.kernel), self.bias)
        return logits if noise is None else logits + tf.matmul(noise, self.noise_kernel)

    def probability(self, features: tf.Tensor) -> tf.Tensor:
        """Without the offset, which changes no draw and would make every score near 0."""
        return tf.sigmoid(self(features) - self.bias_offset)

    def under_noises(self, features: tf.Tensor, stream: tf.Tensor) -> tf.Tensor:
        """Being linear, it needs the features' product only once."""
        shifts = tf.matmul(self.noise(tf.reshape(stream, [-1])), self.noise_kernel)
        return self(features)[:, None] + tf.reshape(shifts, [-1, stream.shape[1], self.tag_count])

    def get_config(self) -> dict[str, Any]:
        names = ("tag_count", "noise_width", "noise_scale", "bias_scale", "bias_offset", "feature_scale")
        return super().get_config() | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable(package="d2ia_tf")
class NetworkGenerator(NoisyScorer):
    """A user's own network as the generator. It gets noise if it has a second input."""

    def __init__(self, network: keras.Layer, quality: str = "sigmoid", **kwargs: Any) -> None:
        super().__init__(network, quality, **kwargs)
        inputs = getattr(network, "inputs", None) or [None]
        if len(inputs) > 2 or quality == "identity":
            raise InputError("a generator takes features, or features and noise, and gives a logit per tag")
        self.noise_width = inputs[1].shape[-1] if len(inputs) == 2 else 0

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.call(tf.zeros([1, *input_shape[1:]]))  # a subclassed model has no `build` of its own

    def call(self, features: tf.Tensor, noise: tf.Tensor | None = None, training: bool = False) -> tf.Tensor:
        if not self.noise_width:
            return self.network(features, training=training)
        noise = tf.zeros([tf.shape(features)[0], self.noise_width]) if noise is None else noise
        return self.network([features, noise], training=training)


def as_generator(model: keras.Layer) -> NoisyScorer:
    if isinstance(model, NoisyScorer):
        return model
    return NetworkGenerator(model, model.quality if isinstance(model, Scorer) else "sigmoid")
