"""Every chosen method over several seeds, scored alike."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.experiments.statistics import mean_interval
from d2ia_tf.tagging.selectors import PlainTopK
from d2ia_tf.tagging.tagger import Tagger
from d2ia_tf.training import evaluation
from d2ia_tf.training.devices import Devices
from d2ia_tf.training.evaluation import PerImage
from d2ia_tf.training.folder import check_folder
from d2ia_tf.training.plan import Plan, Trained, train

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
            plan.check_k(self.dataset, k)
            check_folder(self._folder_of(plan, k, seed), plan.identity(self.dataset, k, seed))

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
            "recipes": self._recipes,
            "curves": self._curves,
            "samples": list(self._sample_rows()),
            "notes": list(dict.fromkeys(self._notes)),
        }

    def _folder_of(self, plan: Plan, k: int, seed: int) -> Path:
        return self.folder / plan.method.name / (f"k{k}-seed{seed}" if plan.method.per_k else f"seed{seed}")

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
            if plan.method.transductive:
                self._notes.append(
                    f"{name} is transductive: it saw the test images' features, not their tags."
                )
        return self._trained[folder]

    def _score(self, plan: Plan, trained: Trained, k: int, seed: int) -> None:
        name, tagger = plan.method.name, trained.tagger
        rows = [
            (f"{name} ({label})", variant, evaluation.ENSEMBLE) for label, variant in trained.variants.items()
        ]
        rows.append((name, tagger, evaluation.ENSEMBLE))
        if plan.method.plain_top_k:
            plain = Tagger(tagger.scorer, PlainTopK(tagger.vocabulary), tagger.feature_count)
            rows.append((f"{name} (top-k)", plain, 1))
        for title, model, count in rows:
            subsets = evaluation.predict(model, trained.dataset, self._rows, k, count, seed)
            for kind, values in evaluation.measure_both(self.dataset, self._rows, subsets).items():
                self._scores[title, kind, k].append(values)
            if title == name:
                self._samples.setdefault(name, subsets[self._sampled, :3])
        if k == self.sizes[0]:
            for row in evaluation.decision_scores(tagger, trained.dataset, self._rows):
                self._decided[name, row.pop("decision")].append(row)

    def _score_rows(self) -> Iterator[dict[str, Any]]:
        scores = {key: _over_seeds(runs) for key, runs in self._scores.items()}
        for (method, kind, k), values in scores.items():
            versus = {}
            for baseline in _BASELINES:
                if baseline != method and (baseline, kind, k) in scores:
                    gains = values["f1"] - scores[baseline, kind, k]["f1"]
                    versus[baseline] = {"difference": float(gains.mean()), "interval": mean_interval(gains)}
            yield {
                **{"method": method, "subset": kind, "k": k},
                **evaluation.means(values),
                "f1_by_seed": [float(run["f1"].mean()) for run in self._scores[method, kind, k]],
                "f1_interval": mean_interval(values["f1"]),
                "versus": versus,
            }

    def _sample_rows(self) -> Iterator[dict[str, Any]]:
        dataset, rows = self.dataset, self._rows[self._sampled]
        names = dataset.vocabulary.tags
        truths = dataset.vocabulary.decode(
            (dataset.labels if dataset.raw_labels is None else dataset.raw_labels)[rows]
        )
        for index, (row, truth) in enumerate(zip(rows, truths, strict=True)):
            yield {
                "image": dataset.images[row],
                "photo": dataset.photo_folder and str(Path(dataset.photo_folder, dataset.images[row])),
                "truth": truth,
                "subsets": {
                    method: [[names[tag] for tag in subset if tag >= 0] for subset in subsets[index]]
                    for method, subsets in self._samples.items()
                },
            }


def _over_seeds(runs: list[PerImage]) -> PerImage:
    return {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}
