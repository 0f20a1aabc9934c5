"""Every chosen method over several seeds, scored alike."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.research.experiments.statistics import mean_interval, paired_gain
from d2ia_tf.research.training import evaluation
from d2ia_tf.research.training.devices import Devices
from d2ia_tf.research.training.evaluation import PerImage
from d2ia_tf.research.training.plan import Plan, Trained, train

_BASELINES = ("dia", "dia-tuned")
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

    def __post_init__(self) -> None:
        self._rows = evaluation.split_rows(self.dataset, self.split)
        self._sampled = np.unique(np.linspace(0, len(self._rows) - 1, _SAMPLES).astype(int))
        self._trained: dict[Path, Trained] = {}
        self._scores: dict[tuple[str, str, int], list[PerImage]] = defaultdict(list)
        self._decided: dict[tuple[str, str], list[PerImage]] = defaultdict(list)
        self._samples: dict[str, np.ndarray] = {}
        self._curves: list[dict[str, Any]] = []
        self._recipes = {plan.method.name: plan.recipe.to_config() for plan in self.plans}
        self._notes: list[str] = []
        self.used_released_weights = False
        # Before hours of training, not after.
        for plan, k, seed in ((p, k, s) for p in self.plans for k in self.sizes for s in self.seeds):
            plan.check_run(self.dataset, self._folder_of(plan, k, seed), k, seed)

    def run(self) -> dict[str, Any]:
        """Returns the content of results.json."""
        for seed in self.seeds:
            self._trained.clear()
            for plan in self.plans:
                for k in self.sizes:
                    trained = self._train(plan, k, seed)
                    if self.devices.is_chief:
                        self._score(plan, trained, k, seed)
        decided = [
            {"method": method, "decision": decision, **evaluation.means(_over_seeds(runs))}
            for (method, decision), runs in self._decided.items()
        ]
        return evaluation.describe(self.dataset, self.split, list(self.seeds)) | {
            "scores": list(self._score_rows()),
            "label_scores": decided,
            "methods": {plan.method.name: plan.method.summary for plan in self.plans},
            "recipes": self._recipes,
            "curves": self._curves,
            "samples": list(self._sample_rows()),
            "notes": list(dict.fromkeys(self._notes)),
        }

    def _folder_of(self, plan: Plan, k: int, seed: int) -> Path:
        return self.folder / plan.method.name / plan.folder_name(k, seed)

    def _train(self, plan: Plan, k: int, seed: int) -> Trained:
        folder, name = self._folder_of(plan, k, seed), plan.method.name
        if folder not in self._trained:
            trained = train(
                plan, self.dataset, folder, k, seed, self.devices, lambda p: self._train(p, k, seed)
            )
            self._trained[folder] = trained
            run = {"method": name, "k": k if plan.method.per_k else None, "seed": seed}
            self._curves += [run | curve for curve in trained.history["curves"]]
            if chosen := trained.history["chosen"]:
                self._recipes.setdefault(name, plan.recipe.to_config())[f"chosen, {folder.name}"] = chosen
            if chosen.get("released_weights"):
                self.used_released_weights = True
                self._notes.append("dia is the authors' released weights, not trained here.")
            if trained.outcome.caveat:
                self._notes.append(f"{name} {trained.outcome.caveat}")
            if trained.recipe != plan.recipe:
                begun, now = trained.recipe.to_config(), plan.recipe.to_config()
                kept = ", ".join(f"{key}={value}" for key, value in begun.items() if value != now[key])
                self._notes.append(f"{name}/{folder.name} keeps the settings that it began with: {kept}.")
        return self._trained[folder]

    def _score(self, plan: Plan, trained: Trained, k: int, seed: int) -> None:
        name, outcome, rows = plan.method.name, trained.outcome, self._rows
        found = {
            f"{name} ({label})": each.predict(rows, k, seed=seed) for label, each in trained.variants.items()
        }
        found[name] = outcome.predict(rows, k, seed=seed)
        self._samples.setdefault(name, found[name][self._sampled, :3])
        if plan.method.plain_top_k:
            ranked = (
                np.argsort(-outcome.scores(batch), kind="stable") for batch in evaluation.in_batches(rows)
            )
            found[f"{name} (top-k)"] = np.concatenate([order[:, None, :k] for order in ranked])
        for title, subsets in found.items():
            for kind, values in evaluation.measure_both(self.dataset, rows, subsets).items():
                self._scores[title, kind, k].append(values)
        if k == self.sizes[0]:
            for row in outcome.decision_scores(rows):
                self._decided[name, row.pop("decision")].append(row)

    def _score_rows(self) -> Iterator[dict[str, Any]]:
        scores = {key: _over_seeds(runs) for key, runs in self._scores.items()}
        for (method, kind, k), values in scores.items():
            panel = {key[0]: others["f1"] for key, others in scores.items() if key[1:] == (kind, k)}
            del panel[method]
            rivals = [plan.method.name for plan in self.plans if plan.method.name in panel]
            runner_up = max(rivals, key=lambda name: panel[name].mean(), default=None)
            variants = [name for name in panel if name.startswith(f"{method} (") and "top-k" not in name]
            compared = [name for name in (*_BASELINES, *variants, runner_up) if name in panel]
            versus = {name: paired_gain(values["f1"], panel[name]) for name in compared}
            yield {
                **{"method": method, "subset": kind, "k": k},
                **evaluation.means(values),
                "f1_by_seed": [float(run["f1"].mean()) for run in self._scores[method, kind, k]],
                "f1_interval": mean_interval(values["f1"]),
                "versus": versus,
                "runner_up": runner_up,
            }

    def _sample_rows(self) -> Iterator[dict[str, Any]]:
        dataset, rows = self.dataset, self._rows[self._sampled]
        names = dataset.vocabulary.tags
        truths = dataset.vocabulary.decode(dataset.given_labels[rows])
        for index, (row, truth) in enumerate(zip(rows, truths, strict=True)):
            yield {
                "image": dataset.images[row],
                "photo": (photo := dataset.photo(row)) and str(photo),
                "truth": truth,
                "subsets": {
                    method: [[names[tag] for tag in subset if tag >= 0] for subset in subsets[index]]
                    for method, subsets in self._samples.items()
                },
            }


def _over_seeds(runs: list[PerImage]) -> PerImage:
    return {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}
