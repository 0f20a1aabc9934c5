"""Trains the chosen methods over several seeds, and scores every finished run of the folder alike."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.data.portable_paths import stored_path
from d2ia_tf.research.experiments.predictions import Predictions, stored_predictions
from d2ia_tf.research.experiments.statistics import mean_interval, paired_gain
from d2ia_tf.research.training import evaluation
from d2ia_tf.research.training.devices import Devices
from d2ia_tf.research.training.evaluation import PerImage
from d2ia_tf.research.training.plan import Plan, Trained, train

_BASELINES = ("dia", "dia-tuned")
_ALSO_PAIRED = ("mean_draw_f1", "agreement")
_OF_NOISE = ("diversity", "mean_size", "f1")
_SAMPLES = 8


@dataclass
class Reproduction:
    dataset: Dataset
    plans: Sequence[Plan]
    folder: Path
    seeds: Sequence[int]
    sizes: Sequence[int]
    split: str = "test"
    devices: Devices = field(default_factory=Devices)
    redo: Sequence[str] = ()  # the methods whose runs are deleted first
    baseline: str | None = None  # the method that all rows are compared with; by default DIA

    def __post_init__(self) -> None:
        self._rows = evaluation.split_rows(self.dataset, self.split)
        self._trained: dict[Path, Trained] = {}
        self._scores: dict[tuple[str, str, int], list[PerImage]] = defaultdict(list)
        self._runs: list[Predictions] = []
        # Before hours of training, not after.
        for plan, k, seed in ((p, k, s) for p in self.plans for k in self.sizes for s in self.seeds):
            if plan.method.name in self.redo:
                plan.check_k(self.dataset, k)
            else:
                plan.check_run(self.dataset, self._folder_of(plan, k, seed), k, seed)

    @property
    def used_released_weights(self) -> bool:
        return any(run.chosen.get("released_weights") for run in self._runs)

    @property
    def _baselines(self) -> Sequence[str]:
        return [self.baseline] if self.baseline else _BASELINES

    def train(self) -> None:
        for name in self.redo if self.devices.is_chief else ():
            for run in self.folder.glob(f"{name}/*/run.json"):
                shutil.rmtree(run.parent)
        for seed in self.seeds:
            self._trained.clear()
            for plan, k in ((plan, k) for plan in self.plans for k in self.sizes):
                trained = self._train(plan, k, seed)
                if self.devices.is_chief:
                    predictions = Predictions.of(plan, trained, self.dataset, self._rows, k, seed)
                    predictions.save(self._folder_of(plan, k, seed))

    def results(self) -> dict[str, Any]:
        """The content of results.json."""
        self._runs, notes = stored_predictions(self.folder, self.dataset, self._rows, self.sizes)
        decided: dict[tuple[str, str], dict[int, PerImage]] = defaultdict(dict)
        recipes: dict[str, dict[str, Any]] = {}
        curves: dict[tuple[str, str], list[dict[str, Any]]] = {}
        devices: dict[str, dict[str, None]] = defaultdict(dict)
        for run in self._runs:
            for title, subsets in run.subsets.items():
                for kind, values in evaluation.measure_both(self.dataset, self._rows, subsets).items():
                    if kind == "single" and title in run.draws_f1:
                        values["mean_draw_f1"] = run.draws_f1[title]
                    self._scores[title, kind, run.k].append(values)
            for decision, row in run.decisions.items():
                decided[run.method, decision][run.seed] = row
            recipe = recipes.setdefault(run.method, dict(run.recipe))
            devices[run.method][run.device or "not recorded"] = None
            recipe |= {f"chosen, {run.folder_name}": run.chosen} if run.chosen else {}
            curves[run.method, run.folder_name] = run.curves
            notes += run.notes
        seeds = sorted({run.seed for run in self._runs})
        for (title, kind, k), runs in self._scores.items():
            if kind == "single" and title in recipes and len(runs) < len(seeds):
                notes.append(f"{title} has {len(runs)} of the {len(seeds)} seeds at k={k}.")
        return evaluation.describe(self.dataset, self.split, seeds) | {
            "scores": list(self._score_rows()),
            "label_scores": [
                {"method": method, "decision": decision, **evaluation.means(_over_seeds([*runs.values()]))}
                for (method, decision), runs in decided.items()
            ],
            "methods": {run.method: run.summary for run in self._runs},
            "noise": list(self._noise_rows()),
            "baselines": self._baselines,
            "recipes": recipes,
            "devices": {method: "; ".join(names) for method, names in devices.items()},
            "curves": [curve for each in curves.values() for curve in each],
            "samples": list(self._sample_rows()),
            "notes": list(dict.fromkeys(notes)),
        }

    def _folder_of(self, plan: Plan, k: int, seed: int) -> Path:
        return self.folder / plan.method.name / plan.folder_name(k, seed)

    def _train(self, plan: Plan, k: int, seed: int) -> Trained:
        if (folder := self._folder_of(plan, k, seed)) not in self._trained:
            self._trained[folder] = train(
                plan, self.dataset, folder, k, seed, self.devices, lambda start: self._train(start, k, seed)
            )
        return self._trained[folder]

    def _score_rows(self) -> Iterator[dict[str, Any]]:
        scores = {key: _over_seeds(runs) for key, runs in self._scores.items()}
        for (method, kind, k), values in scores.items():
            panel = {key[0]: others["f1"] for key, others in scores.items() if key[1:] == (kind, k)}
            del panel[method]
            rivals = [run.method for run in self._runs if run.method in panel]
            runner_up = max(rivals, key=lambda name: panel[name].mean(), default=None)
            variants = [name for name in panel if name.startswith(f"{method} (") and "top-k" not in name]
            compared = [name for name in (*self._baselines, *variants, runner_up) if name in panel]
            versus = {name: paired_gain(values["f1"], panel[name]) for name in compared}
            for name in variants:
                theirs = scores[name, kind, k]
                measures = (each for each in _ALSO_PAIRED if each in values and each in theirs)
                versus[name] |= {each: paired_gain(values[each], theirs[each]) for each in measures}
            yield {
                **{"method": method, "subset": kind, "k": k},
                **evaluation.means(values),
                "f1_by_seed": [float(run["f1"].mean()) for run in self._scores[method, kind, k]],
                "f1_interval": mean_interval(values["f1"]),
                "versus": versus,
                "runner_up": runner_up,
            }

    def _noise_rows(self) -> Iterator[dict[str, Any]]:
        """What z adds to the ensemble of each generator that was also scored without it."""
        for (title, kind, k), runs in self._scores.items():
            method = title.removesuffix(" (strong noise)")
            quiet = self._scores.get((f"{method} (no noise)", kind, k), [])
            if kind == "ensemble" and len(quiet) == len(runs):
                ours, theirs = _over_seeds(runs), _over_seeds(quiet)
                gains = {name: paired_gain(ours[name], theirs[name]) for name in _OF_NOISE}
                yield {"method": title, "k": k, **gains}

    def _sample_rows(self) -> Iterator[dict[str, Any]]:
        sampled = np.unique(np.linspace(0, len(self._rows) - 1, _SAMPLES).astype(int))
        dataset, rows = self.dataset, self._rows[sampled]
        samples: dict[str, np.ndarray] = {}
        for run in self._runs:
            samples.setdefault(run.method, run.subsets[run.method][sampled, :3])
        names = dataset.vocabulary.tags
        truths = dataset.vocabulary.decode(dataset.given_labels[rows])
        for index, (row, truth) in enumerate(zip(rows, truths, strict=True)):
            yield {
                "image": dataset.images[row],
                "photo": (photo := dataset.photo(row))
                and stored_path(str(photo), self.folder / "results.json"),
                "truth": truth,
                "subsets": {
                    method: [[names[tag] for tag in subset if tag >= 0] for subset in subsets[index]]
                    for method, subsets in samples.items()
                },
            }


def _over_seeds(runs: list[PerImage]) -> PerImage:
    return {
        name: np.mean([run[name] for run in runs], axis=0)
        for name in runs[0]
        if all(name in run for run in runs)
    }
