"""The batches of a training phase, as a function of the seed and the step alone."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from d2ia_tf.data.dataset import Dataset

Targets = Callable[[np.ndarray], dict[str, np.ndarray]]


@dataclass(frozen=True)
class Batches:
    dataset: Dataset
    rows: np.ndarray
    targets: Targets
    batch_size: int
    seed: int
    phase: str

    @property
    def per_epoch(self) -> int:
        return -(-len(self.rows) // self.batch_size)

    def from_step(self, step: int, replicas: int = 1) -> Iterator[dict[str, np.ndarray]]:
        """Endless batches of one size, which `replicas` divides; the padding has weight 0."""
        size = -(-min(self.batch_size, len(self.rows)) // replicas) * replicas
        epoch, first = divmod(step, self.per_epoch)
        while True:
            generator = np.random.RandomState([self.seed, zlib.crc32(self.phase.encode()), epoch])
            order = generator.permutation(self.rows)
            for start in range(first * self.batch_size, len(order), self.batch_size):
                real = order[start : start + self.batch_size]
                rows = np.resize(real, size)
                weight = (np.arange(size) < len(real)).astype(np.float32)
                yield {
                    "features": self.dataset.read(rows),
                    "keys": rows,
                    "weight": weight,
                    **self.targets(rows),
                }
            epoch, first = epoch + 1, 0

    def as_dataset(self, step: int) -> tf.data.Dataset:
        signature = tf.nest.map_structure(
            lambda array: tf.TensorSpec(array.shape, array.dtype), next(self.from_step(step))
        )
        batches = tf.data.Dataset.from_generator(lambda: self.from_step(step), output_signature=signature)
        options = tf.data.Options()
        # There is nothing to tune, and `fit` would end by waiting up to a minute for the tuner's thread.
        options.autotune.enabled = False
        return batches.prefetch(2).with_options(options)
