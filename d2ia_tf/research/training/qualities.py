"""What a transductive method leaves: the qualities of the images that it was solved with, and no tagger."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.training.checkpoint import read_arrays, write_arrays
from d2ia_tf.research.training.evaluation import ENSEMBLE, predict
from d2ia_tf.research.training.outcome import Outcome
from d2ia_tf.research.training.run import Run, sampling_selector

_SAMPLER = "sampler.keras"


@dataclass(frozen=True)
class SolvedQualities(Outcome):
    qualities: np.ndarray  # [all images, tags], from 0 to 1
    sampler: Tagger  # takes the qualities as its features; `replace` shares its graphs between trials
    dataset: Dataset
    file_name = "qualities.npz"
    caveat = "is transductive: it saw the test images' features, not their tags."

    @classmethod
    def of(cls, run: Run, result: Any) -> Self:
        as_given = Scorer(keras.layers.Identity(), "identity")
        sampler = Tagger(as_given, sampling_selector(run.dataset, run.recipe), len(run.dataset.vocabulary))
        return cls(np.asarray(result, np.float32), sampler, run.dataset)

    @classmethod
    def load(cls, run: Run, path: Path) -> Self:
        solved = cls.of(run, read_arrays(path)["qualities"])
        is_plain = run.choosing == "heaviest"
        return solved if is_plain else replace(solved, sampler=Tagger.load(path.with_name(_SAMPLER)))

    @classmethod
    def check_is_tagger(cls, method: str) -> None:
        raise InputError(
            f"{method} is transductive: it tags only the images that it was solved with, so it has "
            f"no tagger to save; score it with `d2ia reproduce --methods={method}`"
        )

    def chosen(self, run: Run, train: Callable[[Run], Any]) -> Self:
        """A training image's qualities show its labels, so the chooser learns from the validation rows."""
        if run.choosing == "heaviest":
            return self
        if run.recipe.hold_out:
            raise InputError(f"{run.method} fits its way of choosing on the validation rows; score the test")
        blind = replace(run, recipe=replace(run.recipe, hold_out=True), chosen={}, curves=[])
        fitting = replace(run, dataset=self._with_features(np.asarray(train(blind), np.float32)))
        fitting.rows, fitting.board = run.validation_rows, run.board
        return replace(self, sampler=fitting.choose(self.sampler))

    @property
    def draws(self) -> int:
        return self.sampler.selector.draws

    def save(self, path: Path) -> None:
        if hasattr(self.sampler.selector, "chooser"):
            self.sampler.save(path.with_name(_SAMPLER))
        write_arrays(path, {"qualities": self.qualities})

    def predict(self, rows: np.ndarray, k: int, count: int = ENSEMBLE, seed: int = 0) -> np.ndarray:
        return predict(self.sampler, self._with_features(self.qualities), rows, k, count, seed)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return self.qualities[rows]

    def _with_features(self, qualities: np.ndarray) -> Dataset:
        return replace(self.dataset, features=qualities, feature_source=None, paper_name=None)
