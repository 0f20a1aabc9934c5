"""The generator's inner part (Eq. 3)."""

from typing import Any

import keras
import tensorflow as tf
import tensorflow_probability as tfp

from d2ia_tf.dpp.randomness import streams, uniforms
from d2ia_tf.tagging.scorer import Scorer


@keras.saving.register_keras_serializable(package="d2ia_tf")
class Generator(Scorer):
    """The logits of q = sigmoid(W^T [features; noise] + b). Called without noise, it takes z = 0.

    `noise_scale` and `bias_scale` are the standard deviations of W's noise rows and of b at the start.
    """

    def __init__(
        self,
        tag_count: int,
        noise_width: int = 50,
        noise_scale: float = 0.001,
        bias_scale: float = 0.01,
        **kwargs: Any,
    ) -> None:
        super().__init__(quality="sigmoid", **kwargs)
        self.tag_count, self.noise_width = tag_count, noise_width
        self.noise_scale, self.bias_scale = noise_scale, bias_scale

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        normal = keras.initializers.RandomNormal
        self.kernel = self.add_weight((input_shape[-1], self.tag_count), "glorot_uniform", name="kernel")
        self.noise_kernel = self.add_weight(
            (self.noise_width, self.tag_count), normal(stddev=self.noise_scale), name="noise_kernel"
        )
        self.bias = self.add_weight((self.tag_count,), normal(stddev=self.bias_scale), name="bias")

    def call(self, features: tf.Tensor, noise: tf.Tensor | None = None) -> tf.Tensor:
        logits = tf.nn.bias_add(tf.matmul(features, self.kernel), self.bias)
        return logits if noise is None else logits + tf.matmul(noise, self.noise_kernel)

    def noise(self, stream: tf.Tensor) -> tf.Tensor:
        """z from U[-1, 1], [images, noise_width]. By the quantile, so that each image has its own stream."""
        chances = uniforms(streams(stream, 0), self.noise_width)
        return tfp.distributions.Uniform(-1.0, 1.0).quantile(tf.transpose(chances))

    def under_noises(self, features: tf.Tensor, stream: tf.Tensor) -> tf.Tensor:
        """Logits [images, noises, tags] for streams [images, noises]."""
        shifts = tf.matmul(self.noise(tf.reshape(stream, [-1])), self.noise_kernel)
        return self(features)[:, None] + tf.reshape(shifts, [-1, stream.shape[1], self.tag_count])

    def get_config(self) -> dict[str, Any]:
        names = ("tag_count", "noise_width", "noise_scale", "bias_scale")
        return super().get_config() | {name: getattr(self, name) for name in names}
