"""Methods under several values of their settings, scored on the validation rows."""

import logging
import urllib.parse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError
from d2ia_tf.research.experiments.statistics import paired_gain
from d2ia_tf.research.experiments.sweep_grid import Grid, Trial
from d2ia_tf.research.training import evaluation
from d2ia_tf.research.training.checkpoint import DivergedError
from d2ia_tf.research.training.devices import Devices
from d2ia_tf.research.training.plan import Plan, Trained, train
from d2ia_tf.research.training.recipe import Changes

SPLIT = "validation"
_log = logging.getLogger(__name__)
Panels = dict[tuple[str, int], np.ndarray]  # by kind of subset and size: F1 [seeds, images]


@dataclass
class Sweep:
    dataset: Dataset
    methods: Sequence[str]
    changes: Changes
    grid: Grid
    folder: Path
    seeds: Sequence[int]
    sizes: Sequence[int]
    devices: Devices = field(default_factory=Devices)

    def __post_init__(self) -> None:
        self._trials = self.grid.trials(self.methods, self.changes)
        self._rows = evaluation.split_rows(self.dataset, SPLIT)
        self._trained: dict[Path, Trained] = {}
        # Before hours of training, not after.
        for trial, k, seed in ((t, k, s) for t in self._trials for k in self.sizes for s in self.seeds):
            trial.plan.check_run(self.dataset, self._folder_of(trial.plan, k, seed), k, seed)

    @property
    def identity(self) -> dict[str, Any]:
        """Without the values, so that the same folder can be given more."""
        return {"method": "sweep", "data": self.dataset.checksum, "sweep": ",".join(sorted(self.grid.values))}

    def run(self) -> dict[str, Any]:
        """Returns the content of sweep.json, on the chief."""
        rows: list[dict[str, Any]] = []
        per_image: dict[int, np.ndarray] = {}
        for index, trial in enumerate(self._trials):
            _log.info("Trial %d of %d: %s.", index + 1, len(self._trials), self._place_of(trial.plan))
            row: dict[str, Any] = {"method": trial.plan.method.name, "settings": trial.settings}
            rows.append(row)
            try:
                panels = self._score(trial.plan)
            except DivergedError as error:  # too high a rate is a finding, and no reason to stop
                _log.warning("Warning: %s", error)
                row["diverged"] = True
                continue
            if panels:
                per_image[index] = np.mean(list(panels.values()), axis=(0, 1))
                row["scores"] = [
                    {"subset": s, "k": k, "f1": float(f1.mean())} for (s, k), f1 in panels.items()
                ]
                row["mean_f1"] = float(per_image[index].mean())
                self._write_hparams(trial, row)
        if not self.devices.is_chief:
            return {}
        if not per_image:
            raise InputError("every trial of the sweep diverged; try lower learning rates")
        best = max(per_image, key=lambda index: per_image[index].mean())
        for index in per_image.keys() - {best}:
            rows[index]["versus_best"] = paired_gain(per_image[index], per_image[best])
        return evaluation.describe(self.dataset, SPLIT, list(self.seeds)) | {"trials": rows, "best": best}

    def _place_of(self, plan: Plan) -> Path:
        """Named by the swept settings that reach the plan, so that a start which none reaches is shared."""
        settings = self.grid.settings_of(plan, self.methods)
        label = ",".join(f"{key}={value}" for key, value in sorted(settings.items()))
        return Path(plan.method.name, urllib.parse.quote(label, safe="=,+"))

    def _folder_of(self, plan: Plan, k: int, seed: int) -> Path:
        return self.folder / self._place_of(plan) / plan.folder_name(k, seed)

    def _train(self, plan: Plan, k: int, seed: int) -> Trained:
        folder = self._folder_of(plan, k, seed)
        if folder not in self._trained:
            self._trained[folder] = train(
                plan, self.dataset, folder, k, seed, self.devices, lambda start: self._train(start, k, seed)
            )
        return self._trained[folder]

    def _score(self, plan: Plan) -> Panels:
        """Empty on a worker other than the chief, which only trains."""
        by_seed: dict[tuple[str, int], list[np.ndarray]] = {}
        for seed in self.seeds:
            self._trained.clear()
            for k in self.sizes:
                trained = self._train(plan, k, seed)
                if self.devices.is_chief:
                    subsets = trained.outcome.predict(self._rows, k, seed=seed)
                    for kind, values in evaluation.measure_both(self.dataset, self._rows, subsets).items():
                        by_seed.setdefault((kind, k), []).append(values["f1"])
        return {panel: np.array(runs) for panel, runs in by_seed.items()}

    def _write_hparams(self, trial: Trial, row: Mapping[str, Any]) -> None:
        place = self._place_of(trial.plan)
        folder = self.folder / "hparams" / place
        for earlier in folder.glob("events.out.tfevents.*"):
            earlier.unlink()
        writer = tf.summary.create_file_writer(str(folder))
        with writer.as_default():
            hparams.hparams({"method": row["method"], **trial.settings}, trial_id=place.as_posix())
            tf.summary.scalar("validation/mean_f1", row["mean_f1"], 0)
            for score in row["scores"]:
                tf.summary.scalar(f"validation/{score['subset']}_f1_at_{score['k']}", score["f1"], 0)
        writer.close()
