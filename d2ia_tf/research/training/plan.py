"""From a method and its settings to a finished run folder."""

import dataclasses
import hashlib
import logging
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.dpp.sampler import candidate_count
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.training.choosing import choosing_code
from d2ia_tf.research.training.devices import Devices
from d2ia_tf.research.training.evaluation import check_fit
from d2ia_tf.research.training.folder import (
    PREDICTIONS,
    check_folder,
    check_same,
    claimed,
    read_json,
    replaceable,
    stored_identity,
    write_json,
)
from d2ia_tf.research.training.method import Method
from d2ia_tf.research.training.outcome import Outcome, TrainedTagger
from d2ia_tf.research.training.qualities import SolvedQualities
from d2ia_tf.research.training.recipe import Recipe, SamplingRecipe
from d2ia_tf.research.training.run import Run

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """A method with its settings, and the plan of the model that it starts from."""

    method: Method
    recipe: Recipe
    start: "Plan | None" = None
    init: Path | None = None

    @property
    def outcome(self) -> type[Outcome]:
        return SolvedQualities if self.method.transductive else TrainedTagger

    def identity(self, dataset: Dataset, k: int, seed: int) -> dict[str, Any]:
        """All that the trained weights depend on."""
        return {
            "method": self.method.name,
            "data": dataset.checksum,
            "k": k if self.method.per_k else None,
            "seed": seed,
            "recipe": self.recipe.to_config(),
            "code": self.method.code | choosing_code(self.recipe),
            "init": self.init and hashlib.sha256(self.init.read_bytes()).hexdigest(),
            "start": self.start and self.start.identity(dataset, k, seed),
        }

    def as_begun(self, folder: Path) -> "Plan":
        """A run that began under other defaults goes on as it began, unless the user set one of those."""
        return self._as_stored(folder, stored_identity(folder))

    def _as_stored(self, folder: Path, stored: dict[str, Any]) -> "Plan":
        if stored.get("method") != self.method.name:
            return self
        earlier = self.recipe.earlier_values(stored.get("recipe", {}))
        values = {name: getattr(self.recipe, name) for name in earlier}
        stated = {name: value for name, value in values.items() if value != getattr(self.method.recipe, name)}
        begun = dataclasses.replace(self.recipe, **earlier)
        check_same(folder, {"recipe": begun.to_config()}, {"recipe": stated})
        start = self.start and self.start._as_stored(folder, stored.get("start") or {})
        return dataclasses.replace(self, recipe=begun, start=start)

    def folder_name(self, k: int, seed: int) -> str:
        return f"k{k}-seed{seed}" if self.method.per_k else f"seed{seed}"

    def check_run(self, dataset: Dataset, folder: Path, k: int, seed: int) -> None:
        """Refuses what `train` would, without training."""
        self.check_k(dataset, k)
        check_folder(folder, self.as_begun(folder).identity(dataset, k, seed))

    def check_k(self, dataset: Dataset, k: int) -> None:
        if isinstance(self.recipe, SamplingRecipe):
            self.recipe.check_aim(dataset)
        candidate_count(k, getattr(self.recipe, "candidates", 0) or None, len(dataset.vocabulary))


@dataclass(frozen=True)
class Trained:
    """A finished run, with the settings that it really had."""

    outcome: Outcome
    variants: dict[str, TrainedTagger]
    history: dict[str, Any]
    recipe: Recipe

    @property
    def tagger(self) -> Tagger:
        assert isinstance(self.outcome, TrainedTagger)
        return self.outcome.tagger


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
    plan = plan.as_begun(folder)
    run = Run(plan.method.name, plan.recipe, dataset, k, seed, folder, devices)
    if plan.init:
        run.init = Tagger.load(plan.init)
        check_fit(run.init, dataset)
    with claimed(folder, plan.identity(dataset, k, seed), devices.is_chief):
        if finished := load_finished(plan, run):
            _log.info("%s is finished already.", folder)
            return finished
        if plan.start and train_start:
            run.init = train_start(plan.start).tagger
        elif plan.start:
            run.init = train(plan.start, dataset, folder / plan.start.method.name, k, seed, devices).tagger
        return _train(plan, run)


def _variant_path(folder: Path, name: str) -> Path:
    return folder / f"{name.replace(' ', '-')}.keras"


def _train(plan: Plan, run: Run) -> Trained:
    device = run.devices.description
    what = f"{run.method} on {len(run.rows)} images of {run.dataset.title}"
    _log.info("Training %s, into %s (device: %s).", what, run.folder, device)
    started = time.monotonic()
    try:
        about = {"method": run.method, "data": run.dataset.title, "device": device}
        run.board.settings("recipe", about | run.recipe.to_config())
        with _seeded(run.seed), run.devices.scope():
            outcome = plan.outcome.of(run, plan.method.train(run)).chosen(run, plan.method.train)
            variants = {
                name: TrainedTagger.of(run, variant).chosen(run) for name, variant in run.variants.items()
            }
    finally:
        run.board.close()
    history: dict[str, Any] = {"curves": run.curves, "chosen": run.chosen, "variants": list(variants)}
    history["device"] = device
    history["seconds_since_last_start"] = round(time.monotonic() - started, 1)
    if run.devices.is_chief:
        for outdated in run.folder.glob(PREDICTIONS.format("*")):
            outdated.unlink()
        for name, variant in variants.items():
            variant.save(_variant_path(run.folder, name))
        outcome.save(run.folder / outcome.file_name)
        write_json(run.folder / "history.json", history)  # last, since it marks the run as finished
    return Trained(outcome, variants, history, run.recipe)


def load_finished(plan: Plan, run: Run) -> Trained | None:
    kind, folder = plan.outcome, run.folder
    if not (folder / "history.json").exists():
        return None
    with replaceable():
        history = read_json(folder / "history.json")
        paths = {name: _variant_path(folder, name) for name in history["variants"]}
        if not all(path.exists() for path in (folder / kind.file_name, *paths.values())):
            return None
        variants = {name: TrainedTagger.load(run, path) for name, path in paths.items()}
        return Trained(kind.load(run, folder / kind.file_name), variants, history, run.recipe)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seeds Python's generator, which Keras's initialisers draw from, and NumPy's, and puts both back.

    TensorFlow's own cannot be put back, so it is left alone; our steps use stateless streams.
    """
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002
