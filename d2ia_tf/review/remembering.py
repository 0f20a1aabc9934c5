"""Keeping the first model's scores, which cost most of a refresh and do not change."""

import numpy as np
import tensorflow as tf

from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.word_scorer import ScorerFromWords

_KEPT_NUMBERS = 8_000_000  # the logits of `everyday` for about 5,000 photos
_KEY_WIDTH = 32


class Memory:
    """A scorer's logits by row of features. Once full, it keeps the first rows and the last batch."""

    def __init__(self, scorer: ScorerFromWords) -> None:
        self.scorer = scorer
        self._logits: dict[bytes, np.ndarray] = {}

    def fill(self, features: np.ndarray) -> None:
        keys = _keys(features)
        if any(key not in self._logits for key in keys):
            while len(self._logits) * self.scorer.tag_count > _KEPT_NUMBERS:
                self._logits.popitem()
            self._logits.update(zip(keys, self.scorer(features).numpy(), strict=True))

    def recall(self, features: np.ndarray) -> np.ndarray:
        return np.stack([self._logits[key] for key in _keys(features)])


class RememberingScorer(Scorer):
    """In a graph, which XLA cannot compile, it only recalls: `memory.fill` must have had those features."""

    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self.memory, self.tag_count, self.built = memory, memory.scorer.tag_count, True

    def call(self, features: tf.Tensor) -> tf.Tensor:
        if tf.executing_eagerly():
            self.memory.fill(features.numpy())
        logits = tf.numpy_function(self.memory.recall, [features[:, :_KEY_WIDTH]], tf.float32)
        return tf.ensure_shape(logits, [None, self.tag_count])


def _keys(features: np.ndarray) -> list[bytes]:
    return [row[:_KEY_WIDTH].tobytes() for row in features]
