"""What a transductive method leaves: the qualities of the images that it was solved with, and no tagger."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.dpp.compiling import compiled
from d2ia_tf.dpp.randomness import streams
from d2ia_tf.errors import InputError
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.research.training.checkpoint import read_arrays, write_arrays
from d2ia_tf.research.training.evaluation import ENSEMBLE, in_batches
from d2ia_tf.research.training.outcome import Outcome
from d2ia_tf.research.training.run import Run, sampling_selector


@dataclass(frozen=True)
class SolvedQualities(Outcome):
    qualities: np.ndarray  # [all images, tags], from 0 to 1
    sampler: Callable[[int, int], Any]  # the graph for k and a count, which `replace` shares between trials
    file_name = "qualities.npz"
    caveat = "is transductive: it saw the test images' features, not their tags."

    @classmethod
    def of(cls, run: Run, result: Any) -> Self:
        selector, as_given = (
            sampling_selector(run.dataset, run.recipe),
            Scorer(keras.layers.Identity(), "identity"),
        )

        @functools.cache
        def sampler(k: int, count: int) -> Any:
            def select(qualities: tf.Tensor, seed: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
                return selector.select(as_given, qualities, streams(seed, rows), k, count, None)

            table = tf.TensorSpec([None, len(run.dataset.vocabulary)], tf.float32)
            return compiled(select, table, tf.TensorSpec([], tf.int64), tf.TensorSpec([None], tf.int64))

        return cls(np.asarray(result, np.float32), sampler)

    @classmethod
    def load(cls, run: Run, path: Path) -> Self:
        return cls.of(run, read_arrays(path)["qualities"])

    @classmethod
    def check_is_tagger(cls, method: str) -> None:
        raise InputError(
            f"{method} is transductive: it tags only the images that it was solved with, so it has "
            f"no tagger to save; score it with `d2ia reproduce --methods={method}`"
        )

    def save(self, path: Path) -> None:
        write_arrays(path, {"qualities": self.qualities})

    def predict(self, rows: np.ndarray, k: int, count: int = ENSEMBLE, seed: int = 0) -> np.ndarray:
        sample, batches = self.sampler(k, count), in_batches(rows.astype(np.int64))
        return np.concatenate([sample(self.qualities[batch], np.int64(seed), batch) for batch in batches])

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return self.qualities[rows]
