"""From a method and its settings to a finished run folder."""

import dataclasses
import hashlib
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.dpp.sampler import candidate_count
from d2ia_tf.errors import InputError
from d2ia_tf.tagging.scorer import Scorer
from d2ia_tf.tagging.tagger import Tagger
from d2ia_tf.training.checkpoint import read_arrays, write_arrays
from d2ia_tf.training.devices import Devices
from d2ia_tf.training.evaluation import check_fit
from d2ia_tf.training.folder import claimed, read_json, write_json
from d2ia_tf.training.method import Method
from d2ia_tf.training.recipe import Recipe
from d2ia_tf.training.run import Run, sampling_selector

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """A method with its settings, and the plan of the model that it starts from."""

    method: Method
    recipe: Recipe
    start: "Plan | None" = None
    init: Path | None = None

    def identity(self, dataset: Dataset, k: int, seed: int) -> dict[str, Any]:
        """All that the trained weights depend on."""
        return {
            "method": self.method.name,
            "data": dataset.checksum,
            "k": k if self.method.per_k else None,
            "seed": seed,
            "recipe": self.recipe.to_config(),
            "init": self.init and hashlib.sha256(self.init.read_bytes()).hexdigest(),
            "start": self.start and self.start.identity(dataset, k, seed),
        }

    def check_k(self, dataset: Dataset, k: int) -> None:
        candidate_count(k, getattr(self.recipe, "candidates", 0) or None, len(dataset.vocabulary))


@dataclass(frozen=True)
class Trained:
    """A finished run. `dataset` is what its taggers read: for a transductive method, the solved qualities."""

    tagger: Tagger
    variants: dict[str, Tagger]
    dataset: Dataset
    history: dict[str, Any]


def train(
    plan: Plan,
    dataset: Dataset,
    folder: Path,
    k: int = 3,
    seed: int = 0,
    devices: Devices | None = None,
    train_start: Callable[[Plan], Trained] | None = None,
) -> Trained:
    """Trains, resumes, or loads a finished run. `train_start` lets runs share a start."""
    devices = devices or Devices()
    plan.check_k(dataset, k)
    run = Run(plan.method.name, plan.recipe, dataset, k, seed, folder, devices)
    if plan.init:
        run.init = Tagger.load(plan.init)
        check_fit(run.init, dataset)
    with claimed(folder, plan.identity(dataset, k, seed), devices.is_chief):
        if (folder / "history.json").exists() and (folder / _result_name(plan)).exists():
            _log.info("%s is finished already.", folder)
            return _load(plan, run)
        if plan.start and train_start:
            run.init = train_start(plan.start).tagger
        elif plan.start:
            run.init = train(plan.start, dataset, folder / plan.start.method.name, k, seed, devices).tagger
        return _train(plan, run)


def _result_name(plan: Plan) -> str:
    return "qualities.npz" if plan.method.transductive else "model.keras"


def _variant_path(folder: Path, name: str) -> Path:
    return folder / f"{name.replace(' ', '-')}.keras"


def _train(plan: Plan, run: Run) -> Trained:
    _log.info(
        "Training %s on %d images of %s, into %s.", run.method, len(run.rows), run.dataset.title, run.folder
    )
    started = time.monotonic()
    keras.utils.set_random_seed(run.seed)
    try:
        run.board.settings(
            "recipe", {"method": run.method, "data": run.dataset.title, **run.recipe.to_config()}
        )
        with run.devices.scope():
            result = plan.method.train(run)
    finally:
        run.board.close()
    if not plan.method.transductive and not isinstance(result, Tagger):
        raise InputError(
            f"the method {run.method} must return run.tagger(scorer); got {type(result).__name__}"
        )
    history: dict[str, Any] = {"curves": run.curves, "chosen": run.chosen, "variants": list(run.variants)}
    history["seconds_since_last_start"] = round(time.monotonic() - started, 1)
    if run.devices.is_chief:
        for name, variant in run.variants.items():
            variant.save(_variant_path(run.folder, name))
        if plan.method.transductive:
            write_arrays(run.folder / _result_name(plan), {"qualities": result})
        else:
            result.save(run.folder / _result_name(plan))
        write_json(run.folder / "history.json", history)  # last, since it marks the run as finished
    if plan.method.transductive:
        return _transduced(run, result, history)
    return Trained(result, run.variants, run.dataset, history)


def _load(plan: Plan, run: Run) -> Trained:
    history, result = read_json(run.folder / "history.json"), run.folder / _result_name(plan)
    if plan.method.transductive:
        return _transduced(run, read_arrays(result)["qualities"], history)
    variants = {name: Tagger.load(_variant_path(run.folder, name)) for name in history["variants"]}
    return Trained(Tagger.load(result), variants, run.dataset, history)


def _transduced(run: Run, qualities: np.ndarray, history: dict[str, Any]) -> Trained:
    tagger, solved = qualities_tagger(run, qualities)
    return Trained(tagger, {}, solved, history)


def qualities_tagger(run: Run, qualities: np.ndarray) -> tuple[Tagger, Dataset]:
    """A tagger that samples from given qualities, and the data set that has them as its features."""
    scorer = Scorer(keras.layers.Identity(), "identity")
    tagger = Tagger(scorer, sampling_selector(run.dataset, run.recipe), qualities.shape[1])
    return tagger, dataclasses.replace(run.dataset, features=qualities, feature_source=None)
