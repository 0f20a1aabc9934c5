"""The discriminator (Eq. 4)."""

from typing import Any

import keras
import tensorflow as tf

from d2ia_tf.models.selectors import HasVocabulary
from d2ia_tf.semantics.vocabulary import Vocabulary


@keras.saving.register_keras_serializable(package="d2ia_tf")
class Discriminator(HasVocabulary, keras.Model):
    """D(I, T): the mean over T's tags of sigmoid(w^T [features; tag vector] + b).

    Call it on `(features, subsets)`, with subsets as tag indices [images, subsets, size] padded with -1.
    """

    saved_arguments = ("feature_scale",)

    def __init__(self, vocabulary: Vocabulary, feature_scale: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary, self.feature_scale = vocabulary, feature_scale

    def build(self, input_shape: Any) -> None:
        small = keras.initializers.RandomNormal
        width = self.vocabulary.vectors.shape[1]
        self.image_kernel = self.add_weight((input_shape[0][-1], 1), small(stddev=0.01), name="image_kernel")
        self.tag_kernel = self.add_weight((width, 1), small(stddev=0.01), name="tag_kernel")
        self.bias = self.add_weight((), "zeros", name="bias")

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        features, subsets = inputs
        sizes = tf.reduce_sum(tf.cast(subsets >= 0, tf.float32), axis=-1)
        of_image = self.feature_scale * tf.matmul(features, self.image_kernel) + self.bias
        of_tag = tf.matmul(tf.constant(self.vocabulary.vectors, tf.float32), self.tag_kernel)[:, 0]
        of_tag = tf.pad(of_tag, [[1, 0]], constant_values=-1e30)
        terms = tf.sigmoid(of_image[:, :, None] + tf.gather(of_tag, tf.cast(subsets, tf.int32) + 1))
        return tf.reduce_sum(terms, axis=-1) / tf.maximum(sizes, 1)
