"""What a method's `train` function is given."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import keras
import numpy as np

from d2ia_tf import __version__
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.selectors import HeaviestDraws, Selector
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.training.batches import Batches, Targets
from d2ia_tf.research.training.board import Board
from d2ia_tf.research.training.checkpoint import Checkpoint, Progress, read_arrays, write_arrays
from d2ia_tf.research.training.choosing import HEAVIEST, find_choosing
from d2ia_tf.research.training.devices import Devices
from d2ia_tf.research.training.evaluation import ENSEMBLE, PAPER_SIZES, measure, measure_both, predict
from d2ia_tf.research.training.fitting import EarlyStopping, Phase
from d2ia_tf.research.training.inputs import inputs_for
from d2ia_tf.research.training.phase_model import PhaseModel, Supervised
from d2ia_tf.research.training.recipe import Recipe, SamplingRecipe

_WATCHES = 10  # per phase; each costs about an epoch of a small data set
_WATCHED_IMAGES = 1000
_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Run:
    """One training of one method. Resuming calls `train` from the top; finished phases return at once."""

    method: str
    recipe: Any
    dataset: Dataset
    k: int
    seed: int
    folder: Path
    devices: Devices = field(default_factory=Devices)
    init: Tagger | None = None  # --init, or else the trained method that the recipe's `start` names
    chosen: dict[str, Any] = field(default_factory=dict)  # what was chosen on validation, kept with the model
    variants: dict[str, Tagger] = field(default_factory=dict)  # more taggers to save, each with its own row
    curves: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._settled: list[Tagger] = []  # those that `choose` gave
        self._prefix = ""  # of the phases of a chooser's fit

    @property
    def choosing(self) -> str:
        return getattr(self.recipe, "choosing", HEAVIEST)

    @cached_property
    def board(self) -> Board:
        return Board(self.folder / "tensorboard", self.devices.is_chief)

    @cached_property
    def validation_rows(self) -> np.ndarray:
        """Tagged rows to choose settings on. A data set too small to spare any reuses its training rows."""
        rows = self._tagged(self.dataset.rows("validation"))
        return rows if len(rows) else self._tagged(self.dataset.rows("train"))

    @cached_property
    def fit_rows(self) -> np.ndarray:
        """The training rows to fit on while choosing settings: none of them is a validation row."""
        rows = np.setdiff1d(self._tagged(self.dataset.rows("train")), self.validation_rows)
        return rows if len(rows) else self.validation_rows

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows for the final fit: every tagged training row, or `fit_rows` under `hold_out`."""
        train = self.dataset.rows("train")
        if not len(tagged := self._tagged(train)):
            raise InputError(f"{self.dataset.name}: has no tagged training image")
        if len(tagged) < len(train):
            _log.info("Leaving out %d training images that have no tag.", len(train) - len(tagged))
        return self.fit_rows if self.recipe.hold_out else tagged

    def feature_scale(self, length: float) -> float:
        """The factor that gives the training features a root mean squared `length`, whatever their unit."""
        mean, variance = self.dataset.moments(self.rows)
        return length / (float(np.sqrt(np.sum(mean**2 + variance))) or 1)

    def papers_feature_scale(self, length: float) -> float:
        """The same, but 1 for the authors' own features, which their rates suit, and for a `length` of 0."""
        return self.feature_scale(length) if length and not self.dataset.paper_name else 1.0

    def tagger(
        self,
        scorer: Scorer,
        selector: Selector | None = None,
        decisions: Mapping[str, keras.Layer] | None = None,
        feature_source: FeatureSource | None = None,
    ) -> Tagger:
        """Without a selector, subsets are the heaviest draws of the k-DPP, as in the papers.

        `feature_source` is for a scorer that reads other features of the photos than the data set's.
        """
        dataset, inputs = self.dataset, inputs_for(feature_source, self.dataset)
        about = {
            "method": self.method,
            "recipe": self.recipe.to_config(),
            "chosen": self.chosen,
            "k": self.k,
            "seed": self.seed,
            "dataset": dataset.title,
            "dataset_checksum": dataset.checksum,
            "paper_features": dataset.paper_name is not None,
            "version": __version__,
        }
        selector = selector or sampling_selector(dataset, self.recipe)
        return Tagger(scorer, selector, inputs.feature_count, decisions, inputs.feature_source, about)

    def choose(self, tagger: Tagger, way: str | keras.Model | None = None) -> Tagger:
        """`tagger` with another way to choose among the same draws: a name, or a model that scores subsets.

        Without a `way` it is the recipe's `choosing`.
        """
        chooser = self.choosing if way is None else way
        if isinstance(chooser, str) and chooser != HEAVIEST:
            self._prefix = f"choosing-{len(self._settled) + 1}-"
            chooser = find_choosing(chooser)(self, tagger)
            self._prefix = ""
            if not isinstance(chooser, keras.Layer):
                raise InputError(f"a way of choosing must return a Keras model; got {type(chooser).__name__}")
        chooser = None if isinstance(chooser, str) else chooser
        self._settled.append(tagger.with_selector(tagger.selector.chosen_by(chooser, tagger.feature_count)))
        return self._settled[-1]

    def chosen_by_default(self, tagger: Tagger) -> Tagger:
        """Applies the recipe's `choosing` to a sampler for which the method has not called `choose`."""
        is_open = isinstance(tagger.selector, HeaviestDraws) and tagger not in self._settled
        return self.choose(tagger) if is_open and self.choosing != HEAVIEST else tagger

    def fit(
        self,
        phase: str,
        model: keras.Model,
        rows: np.ndarray | None = None,
        *,
        batch_size: int = 256,
        epochs: int = 0,
        steps: int = 0,
        targets: Targets | None = None,
        early_stopping: EarlyStopping | None = None,
        watch: Tagger | Callable[[], Tagger] | None = None,
    ) -> Progress:
        """Trains a compiled Keras model or `Gan` for `epochs` or `steps`, with checkpoints and TensorBoard.

        `phase` names the checkpoint, so it is unique in a run. `targets(rows)` gives a batch's arrays besides
        the features; by default "labels", the completed ones. `watch` is the tagger whose F1 is logged, or a
        function that gives it. A phase named "trial..." is one of a search, and logs only its scalars.
        """
        if not getattr(model, "compiled", False):
            raise InputError(f"{self.method}: compile the model of {phase!r} before `run.fit`")
        if not model.built:
            model.build((None, self.dataset.feature_count))
        model = model if isinstance(model, PhaseModel) else Supervised(model)
        phase, rows = self._prefix + phase, self.rows if rows is None else rows
        watched = (lambda: watch) if isinstance(watch, Tagger) else watch
        targets = targets or model.targets_for(self.dataset, rows)
        batches = Batches(self.dataset, rows, targets, batch_size, self.seed, phase)
        steps = steps or epochs * batches.per_epoch
        last = -(-steps // batches.per_epoch)
        # A phase that stops early may end within its first tenth.
        interval = 1 if early_stopping else -(-last // _WATCHES)
        seen = bool(np.isin(self.validation_rows, rows).any())

        def observe(epoch: int, values: dict[str, float]) -> dict[str, float]:
            self.board.scalars({f"{phase}/{name}": value for name, value in values.items()}, epoch)
            if (epoch % interval and epoch != last) or (phase.startswith("trial") and not watched):
                return {}
            self.board.histograms(phase, model, epoch)
            return self._watch(phase, watched(), epoch, seen) if watched and self.devices.is_chief else {}

        checkpoint = Checkpoint(
            self.folder / "state" / f"{phase}.npz", model, self.seed, self.devices.is_chief
        )
        checkpoint.restore()
        if 0 < checkpoint.progress.step < steps and not checkpoint.progress.finished:
            _log.info("Resuming %s at step %d of %d.", phase, checkpoint.progress.step, steps)
        Phase(checkpoint, batches, steps, observe, early_stopping).run(
            model, self.devices, f"{self.method} {phase}"
        )
        self.curves.append({"phase": phase, "epochs": checkpoint.progress.epochs})
        return checkpoint.progress

    def remember(self, name: str, compute: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """Computes some arrays once per run folder: the checkpoint of work that is not a `fit`."""
        path = self.folder / "state" / f"{self._prefix}{name}.npz"
        if path.exists():
            return read_arrays(path)
        arrays = compute()
        if self.devices.is_chief:
            write_arrays(path, arrays)
        return arrays

    def validation_f1(self, tagger: Tagger) -> float:
        """Single-subset F1 in percent on the validation rows, as the mean over 3 and 5 tags."""
        inputs = inputs_for(tagger.feature_source, self.dataset)
        return self.validation_f1_of(partial(predict, tagger, inputs))

    def validation_f1_of(
        self,
        subsets_of: Callable[[np.ndarray, int, int, int], np.ndarray],
        sizes: Sequence[int] = PAPER_SIZES,
        with_ensemble: bool = False,
    ) -> float:
        """The same for any `subsets_of(rows, k, count, seed)`, and if asked averaged with the ensemble's."""
        rows, count = self.validation_rows, ENSEMBLE if with_ensemble else 1
        sizes = sorted({min(k, len(self.dataset.vocabulary)) for k in sizes})
        measured = (measure_both(self.dataset, rows, subsets_of(rows, k, count, self.seed)) for k in sizes)
        return float(np.mean([values["f1"] for kinds in measured for values in kinds.values()]))

    def _tagged(self, rows: np.ndarray) -> np.ndarray:
        return rows[np.diff(self.dataset.labels.indptr)[rows] > 0]

    def _watch(self, phase: str, tagger: Tagger, epoch: int, seen: bool) -> dict[str, float]:
        dataset, rows = self.dataset, self.validation_rows[:_WATCHED_IMAGES]
        subsets = predict(tagger, dataset, rows, self.k, seed=self.seed)
        single, ensemble = measure(dataset, rows, subsets[:, :1]), measure(dataset, rows, subsets)
        name = "validation_seen_in_training" if seen else "validation"
        values = {
            f"{name}_f1": float(single["f1"].mean()),
            f"{name}_ensemble_f1": float(ensemble["f1"].mean()),
            "diversity": float(ensemble["diversity"].mean()),
        }
        self.board.scalars({f"{phase}/{name}": value for name, value in values.items()}, epoch)
        lines = [dataset.title]
        for row, truth, found in zip(
            rows, dataset.vocabulary.decode(dataset.labels[rows[:8]]), subsets, strict=False
        ):
            named = (
                ", ".join(dataset.vocabulary.tags[tag] for tag in subset if tag >= 0) for subset in found[:3]
            )
            lines += [f"{dataset.images[row]}: {', '.join(truth)}", *(f"    {subset}" for subset in named)]
        self.board.text(f"{phase}/sample_subsets", "\n".join(lines), epoch)
        return values


def sampling_selector(dataset: Dataset, recipe: Recipe, **more: int) -> HeaviestDraws:
    sampling = recipe if isinstance(recipe, SamplingRecipe) else SamplingRecipe()
    return HeaviestDraws(dataset.vocabulary, sampling.candidates or None, sampling.draws, **more)
