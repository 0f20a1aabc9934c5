"""The LSEP poster's four ways from an image's scores to its set of tags.

Each is called on `features` [images, features] and the ranker's raw `scores` [images, tags], and gives bool
[images, tags].
"""

import math
from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from d2ia_tf.errors import InputError
from d2ia_tf.models.scaling import FeatureScaling
from d2ia_tf.semantics.cutoffs import Rankings

HIDDEN_UNITS = (100, 10)
_TILTS = sorted(np.arange(-20, 21) / 10, key=abs)  # so that a tie goes to the mildest
Blocks = Iterable[tuple[np.ndarray, np.ndarray, sparse.csr_array]]  # features, scores and true labels


def highest(scores: tf.Tensor, counts: tf.Tensor | int, most: int) -> tf.Tensor:
    """Marks each image's `counts` best tags, at most `most`. A tie goes to the earlier tag."""
    most = min(most, scores.shape[-1])
    top, tags = tf.math.top_k(scores, most)
    last = tf.broadcast_to(tf.minimum(counts, most) - 1, tf.shape(scores)[:1])[:, None]
    lowest, its_tag = tf.gather(top, last, batch_dims=1), tf.gather(tags, last, batch_dims=1)
    return (scores > lowest) | ((scores == lowest) & (tf.range(scores.shape[-1]) <= its_tag))


@keras.saving.register_keras_serializable(package="d2ia_tf")
class TopKDecision(keras.layers.Layer):
    """The k best tags of every image."""

    def __init__(self, k: int, name: str = "top-k", **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)
        if k < 1:
            raise InputError(f"k must be at least 1; got {k}")
        self.k = k

    def call(self, features: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
        return highest(scores, self.k, self.k)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "k": self.k}


@keras.saving.register_keras_serializable(package="d2ia_tf")
class ThresholdDecision(keras.layers.Layer):
    """The tags that score above one threshold, the same for every image and tag."""

    def __init__(self, threshold: float, name: str = "threshold", **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)
        if not math.isfinite(threshold):
            raise InputError(f"the threshold must be finite; got {threshold}")
        self.threshold = threshold

    def call(self, features: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
        return scores > self.threshold

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "threshold": self.threshold}


class LearnedDecision(keras.layers.Layer):
    """A decision that the poster's small network makes from the features, with the ranker frozen."""

    def __init__(self, feature_count: int, outputs: int, seed: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if min(feature_count, outputs) < 1:
            raise InputError(f"a decision needs a feature and an output; got {feature_count} and {outputs}")
        self.feature_count, self.outputs, self.seed = feature_count, outputs, seed
        self.scaling = FeatureScaling()
        self.scaling.build((None, feature_count))
        self.hidden = [
            keras.layers.Dense(
                units, "relu", kernel_initializer=keras.initializers.HeNormal(2 * seed + depth)
            )
            for depth, units in enumerate(HIDDEN_UNITS)
        ]
        self.head = keras.layers.Dense(outputs, kernel_initializer="zeros")
        for layer, width in zip([*self.hidden, self.head], (feature_count, *HIDDEN_UNITS), strict=True):
            layer.build((None, width))
        self.built = True

    def network(self, features: tf.Tensor) -> tf.Tensor:
        """The poster's g(f'(x)). Call `scaling.set_moments` first, unless features are of unit scale."""
        values = self.scaling(features)
        for layer in self.hidden:
            values = layer(values)
        return self.head(values)

    def loss(self, features: tf.Tensor, scores: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """One number per image, for bool `labels` [images, tags]."""
        raise NotImplementedError

    def choose_cut(self, blocks: Blocks) -> float:
        """Moves the head's bias to where these images' overall F1 is best, and returns by how much.

        The loss seeks the likeliest set, which is not the set of best F1.
        """
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        sizes = {"feature_count": self.feature_count, "outputs": self.outputs}
        return {**super().get_config(), **sizes, "seed": self.seed}


@keras.saving.register_keras_serializable(package="d2ia_tf")
class LabelCountDecision(LearnedDecision):
    """Classifies the image's number of tags, from 1 to `outputs`, and takes that many of the best."""

    def __init__(self, feature_count: int, outputs: int, name: str = "label-count", **kwargs: Any) -> None:
        super().__init__(feature_count, outputs, name=name, **kwargs)

    def call(self, features: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
        return highest(scores, 1 + tf.argmax(self.network(features), -1, tf.int32), self.outputs)

    def loss(self, features: tf.Tensor, scores: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """The poster's l_count."""
        count = tf.clip_by_value(tf.math.count_nonzero(labels, axis=-1), 1, self.outputs)
        return tf.nn.softmax_cross_entropy_with_logits(
            tf.one_hot(count - 1, self.outputs), self.network(features)
        )

    def choose_cut(self, blocks: Blocks) -> float:
        """The cut is a tilt: so much is added to a count's logit for each tag that it takes."""
        hits, taken, true_count = np.zeros(len(_TILTS)), np.zeros(len(_TILTS)), 0
        more = np.arange(self.outputs)
        for features, scores, labels in blocks:
            order = np.argsort(-scores, kind="stable")[:, : self.outputs]
            hits_up_to = np.take_along_axis(labels.toarray(), order, 1).cumsum(axis=1)
            logits = self.network(features).numpy()
            last = np.stack([(logits + tilt * more).argmax(axis=1) for tilt in _TILTS], axis=1)
            hits += np.take_along_axis(hits_up_to, last, 1).sum(axis=0)
            taken += (last + 1).sum(axis=0)
            true_count += labels.sum()
        tilt = float(_TILTS[np.argmax(hits / (taken + true_count))])
        self.head.bias.assign(self.head.bias.numpy() + tilt * more)
        return tilt


@keras.saving.register_keras_serializable(package="d2ia_tf")
class LabelThresholdsDecision(LearnedDecision):
    """Predicts a threshold for each of the `outputs` tags, anew for each image."""

    def __init__(
        self, feature_count: int, outputs: int, name: str = "label-thresholds", **kwargs: Any
    ) -> None:
        super().__init__(feature_count, outputs, name=name, **kwargs)

    def call(self, features: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
        return scores > self.network(features)

    def loss(self, features: tf.Tensor, scores: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """The poster's l_thresh: the cross-entropy of sigmoid(f - theta)."""
        above = tf.stop_gradient(scores) - self.network(features)
        return tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(labels, above.dtype), above), -1)

    def choose_cut(self, blocks: Blocks) -> float:
        """The cut is one amount, added to every threshold."""
        margins = ((scores - self.network(features).numpy(), labels) for features, scores, labels in blocks)
        cut = Rankings.of(margins).best_threshold()[0]
        self.head.bias.assign(self.head.bias.numpy() + cut)
        return cut
