"""What a finished training leaves: something to store, and to ask for the subsets of a data set's images."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.training import evaluation
from d2ia_tf.research.training.inputs import inputs_for
from d2ia_tf.research.training.run import Run


class Outcome(ABC):
    file_name: ClassVar[str]
    caveat: ClassVar[str | None] = None  # said of the method beside its results

    @classmethod
    @abstractmethod
    def of(cls, run: Run, result: Any) -> Self:
        """From what the method's `train` returned."""

    @classmethod
    @abstractmethod
    def load(cls, run: Run, path: Path) -> Self: ...

    @classmethod
    @abstractmethod
    def check_is_tagger(cls, method: str) -> None:
        """Refuses a method that leaves nothing to tag new images with."""

    @abstractmethod
    def chosen(self, run: Run, train: Callable[[Run], Any]) -> Self:
        """With the recipe's way of choosing among draws. `train` is the method's function."""

    @property
    @abstractmethod
    def draws(self) -> int:
        """How many draws it chooses among; 0 if it does not sample."""

    @abstractmethod
    def save(self, path: Path) -> None: ...

    @abstractmethod
    def predict(
        self, rows: np.ndarray, k: int, count: int = evaluation.ENSEMBLE, seed: int = 0
    ) -> np.ndarray:
        """Tag indices [images, count, k], best subset first, padded with -1."""

    @abstractmethod
    def scores(self, rows: np.ndarray) -> np.ndarray:
        """[images, tags]; higher is likelier."""

    def decision_scores(self, rows: np.ndarray) -> list[dict[str, Any]]:
        return []


@dataclass(frozen=True)
class TrainedTagger(Outcome):
    tagger: Tagger
    inputs: Dataset
    file_name = "model.keras"

    @classmethod
    def of(cls, run: Run, result: Any) -> Self:
        if not isinstance(result, Tagger):
            kind = type(result).__name__
            raise InputError(f"the method {run.method} must return run.tagger(scorer); got {kind}")
        return cls(result, inputs_for(result.feature_source, run.dataset))

    @classmethod
    def load(cls, run: Run, path: Path) -> Self:
        return cls.of(run, Tagger.load(path))

    @classmethod
    def check_is_tagger(cls, method: str) -> None:
        pass

    def chosen(self, run: Run, train: Callable[[Run], Any] | None = None) -> Self:
        return replace(self, tagger=run.chosen_by_default(self.tagger))

    @property
    def draws(self) -> int:
        return getattr(self.tagger.selector, "draws", 0)

    def save(self, path: Path) -> None:
        self.tagger.save(path)

    def predict(
        self, rows: np.ndarray, k: int, count: int = evaluation.ENSEMBLE, seed: int = 0
    ) -> np.ndarray:
        return evaluation.predict(self.tagger, self.inputs, rows, k, count, seed)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([self.tagger.scorer(features) for _, features in self.inputs.blocks(rows)])

    def decision_scores(self, rows: np.ndarray) -> list[dict[str, Any]]:
        return evaluation.decision_scores(self.tagger, self.inputs, rows)
