"""Models that predict a subset's F1 from what each of its tags is expected to score."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.models.scorer import Scorer
from d2ia_tf.research.training.run import Run

_LEAST_LOG_QUALITY = -30.0
_USUAL_TRUE_SIZE = 3.5


class _Serialised:
    """Saves the constructor's `arguments`."""

    arguments: tuple[str, ...]

    def get_config(self) -> dict[str, Any]:
        return keras.saving.serialize_keras_object({name: getattr(self, name) for name in self.arguments})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))


@keras.saving.register_keras_serializable(package="d2ia_tf")
class FrozenLogits(_Serialised, keras.Layer):
    """A scorer's log qualities, less `level`. It has its own copy, which no later training changes."""

    arguments = ("scorer", "feature_count", "level")

    def __init__(self, scorer: Scorer, feature_count: int, level: float = 0.0) -> None:
        super().__init__()
        self.scorer, self.feature_count, self.level = scorer, feature_count, level
        scorer(tf.zeros([1, feature_count]))
        self.trainable, self.built = False, True

    @classmethod
    def of(cls, run: Run, scorer: Scorer) -> Self:
        """An image's best tag is then at 0 on average."""
        copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(scorer))
        frozen = cls(copy, run.dataset.feature_count)
        copy.set_weights(scorer.get_weights())
        some = run.rows[:: 1 + len(run.rows) // 2000]
        frozen.level = round(float(np.max(frozen(run.dataset.read(some)), axis=1).mean()), 2)
        return frozen

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return tf.maximum(self.scorer.log_quality(self.scorer(features)) - self.level, _LEAST_LOG_QUALITY)


@keras.saving.register_keras_serializable(package="d2ia_tf")
class CalibratedScores(_Serialised, keras.Model):
    """F1 = 2 Σ worth_t p_t / (Σ size_t + the true size), with p_t a Platt scaling of the tag's logit.

    For semantic F1 a tag's `worth` is the most that it can score, and its size is its number of paths.
    """

    arguments: tuple[str, ...] = ("logits", "worth", "sizes")

    def __init__(self, logits: FrozenLogits, worth: Sequence[float], sizes: Sequence[float]) -> None:
        super().__init__()
        self.logits, self.worth, self.sizes = logits, tuple(map(float, worth)), tuple(map(float, sizes))
        self.line = self.add_weight((2,), keras.initializers.Constant([0.5, 0.5]), name="slope_and_shift")
        self.tag_lines = self.add_weight((len(worth), 2), "zeros", name="each_tags_slope_and_shift")
        self.log_size = self.add_weight(
            (), keras.initializers.Constant(np.log(_USUAL_TRUE_SIZE)), name="size"
        )
        self.built = True

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        features, subsets = inputs
        odds, log_size = self.expectations(features, self.logits(features))
        scores = tf.pad(tf.constant(self.worth) * tf.sigmoid(odds), [[0, 0], [1, 0]])
        score = tf.reduce_sum(tf.gather(scores, subsets + 1, batch_dims=1), axis=2)
        size = tf.reduce_sum(tf.gather(tf.constant([0.0, *self.sizes]), subsets + 1), axis=2)
        return 2 * score / (size + tf.exp(log_size))

    def expectations(self, features: tf.Tensor, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The log odds that each tag scores [images, tags], and the log of the true size."""
        lines = self.line + self.tag_lines
        return lines[:, 0] * logits + lines[:, 1], self.log_size


@keras.saving.register_keras_serializable(package="d2ia_tf")
class Critic(CalibratedScores):
    """Adds what Eq. 4 lacks: a term for each pair of an image and a tag. The true size follows the image."""

    arguments = (*CalibratedScores.arguments, "feature_scale")

    def __init__(
        self, logits: FrozenLogits, worth: Sequence[float], sizes: Sequence[float], feature_scale: float
    ) -> None:
        super().__init__(logits, worth, sizes)
        self.feature_scale, width = feature_scale, logits.feature_count
        self.centre = self.add_weight((width,), "zeros", trainable=False, name="centre")
        self.kernel = self.add_weight((width, len(worth) + 1), "zeros", name="kernel")
        self.of_best = self.add_weight((), "zeros", name="of_best_logit")

    def expectations(self, features: tf.Tensor, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        odds, log_size = super().expectations(features, logits)
        terms = tf.matmul(self.feature_scale * (features - self.centre), self.kernel)
        odds += self.of_best * tf.reduce_max(logits, axis=1, keepdims=True) + terms[:, 1:]
        return odds, log_size + terms[:, :1]


def worth_and_sizes(run: Run) -> tuple[Any, Any]:
    """Of each tag, under the recipe's `aim`."""
    vocabulary = run.dataset.vocabulary
    if getattr(run.recipe, "aim", "f1") == "agreement":
        return np.ones(len(vocabulary)), np.ones(len(vocabulary))
    return vocabulary.top_scores, vocabulary.path_counts
