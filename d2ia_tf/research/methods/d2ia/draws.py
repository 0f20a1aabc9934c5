"""What the GAN's step samples, as its hooks see it."""

from typing import NamedTuple

import tensorflow as tf


class Draws(NamedTuple):
    """One step's draws. Subsets hold tag indices, padded with -1."""

    features: tf.Tensor  # [images, features]
    subsets: tf.Tensor  # [images, draws, k]
    verdicts: tf.Tensor  # [images, draws], the discriminator's
    f1: tf.Tensor  # [images, draws], the true semantic F1 as a fraction
    true_subsets: tf.Tensor  # [images, subsets, size]: people's own, where the data set has people


class Sampled(NamedTuple):
    candidates: tf.Tensor  # tags [images, candidates]
    places: tf.Tensor  # [images, draws, k], among the candidates
    subsets: tf.Tensor
    f1: tf.Tensor

    def best(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Each image's draw of best F1 [images, k], and that F1."""
        f1, winner = tf.math.top_k(self.f1, 1)
        return tf.gather(self.subsets, winner[:, 0], batch_dims=1), f1[:, 0]
