"""A training phase's whole state, in one file."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import keras
import numpy as np

from d2ia_tf.errors import InputError, check_format, reading
from d2ia_tf.files import whole_file
from d2ia_tf.research.training.folder import FORMAT, replaceable
from d2ia_tf.research.training.phase_model import PhaseModel


class DivergedError(InputError):
    """The loss or a weight is no longer finite."""


@dataclass
class Progress:
    """With the seed, the step fixes every later batch and random number."""

    seed: int
    step: int = 0
    finished: bool = False
    epochs: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with whole_file(path) as draft:
        np.savez(draft, allow_pickle=False, format=FORMAT, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with replaceable(), reading(path, "a checkpoint"), np.load(path) as file:
        check_format(path, file["format"], FORMAT)
        return {name: file[name] for name in file if name != "format"}


class Checkpoint:
    """The weights, the optimisers' variables, the progress and, with early stopping, the best weights."""

    def __init__(self, path: Path, model: PhaseModel, seed: int, writes: bool) -> None:
        self._path, self._writes = path, writes
        optimizers = model.optimizers.values()
        self._variables: list[keras.Variable] = [
            *model.stored_variables,
            *(v for o in optimizers for v in o.variables),
        ]
        self.progress = Progress(seed)
        self.best_weights: list[np.ndarray] = []

    def restore(self) -> None:
        if not self._path.exists():
            return
        arrays = read_arrays(self._path)
        with replaceable(), reading(self._path, "this run's checkpoint"):
            self.progress = Progress(**json.loads(arrays["progress"].item()))
            self.best_weights = [value for name, value in arrays.items() if name.startswith("best_")]
            for index, variable in enumerate(self._variables):
                variable.assign(arrays[f"variable_{index}"])

    def save(self) -> None:
        arrays = {f"variable_{index}": variable.numpy() for index, variable in enumerate(self._variables)}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise self.diverged("a weight")
        arrays |= {f"best_{index}": weights for index, weights in enumerate(self.best_weights)}
        if self._writes:
            write_arrays(self._path, arrays | {"progress": np.array(json.dumps(vars(self.progress)))})

    def diverged(self, what: str) -> DivergedError:
        return DivergedError(
            f"training stopped at step {self.progress.step}, where {what} was no longer finite; the last "
            f"good state is in {self._path}. Try a lower learning rate, with another --out"
        )
