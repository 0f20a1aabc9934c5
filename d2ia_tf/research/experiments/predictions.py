"""What a finished run predicted. It is kept with the run, so a report needs no model or code."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.research.methods.registry import find_method, method_names
from d2ia_tf.research.training import evaluation
from d2ia_tf.research.training.checkpoint import read_arrays, write_arrays
from d2ia_tf.research.training.folder import PREDICTIONS, has_other_code, stored_identity
from d2ia_tf.research.training.plan import Plan, Trained, load_finished
from d2ia_tf.research.training.recipe import Changes
from d2ia_tf.research.training.run import Run

_SATURATED = 0.05


@dataclass(frozen=True)
class Predictions:
    method: str
    summary: str
    folder_name: str
    k: int
    seed: int
    subsets: dict[str, np.ndarray]  # by the title of their row: [images, subsets, k]
    decisions: dict[str, dict[str, Any]]  # the scores of each of a ranker's rules
    recipe: dict[str, Any]
    chosen: dict[str, Any]
    curves: list[dict[str, Any]]
    notes: list[str]
    device: str | None = None  # that it was trained on
    draws_f1: dict[str, np.ndarray] = field(default_factory=dict)  # of a sampler: each image's mean draw

    @classmethod
    def of(cls, plan: Plan, trained: Trained, dataset: Dataset, rows: np.ndarray, k: int, seed: int) -> Self:
        method, outcome, folder_name = plan.method, trained.outcome, plan.folder_name(k, seed)
        titled = {f"{method.name} ({label})": each for label, each in trained.variants.items()}
        subsets, draws_f1 = {}, {}
        for title, each in (titled | {method.name: outcome}).items():
            ranked_draws = each.predict(rows, k, max(each.draws, evaluation.ENSEMBLE), seed)
            subsets[title] = ranked_draws[:, : evaluation.ENSEMBLE]
            if each.draws:
                draws_f1[title] = evaluation.mean_f1(dataset, rows, ranked_draws)
        if method.plain_top_k:
            ranked = (
                np.argsort(-outcome.scores(batch), kind="stable") for batch in evaluation.in_batches(rows)
            )
            subsets[f"{method.name} (top-k)"] = np.concatenate([order[:, None, :k] for order in ranked])
        decisions = {row.pop("decision"): row for row in outcome.decision_scores(rows)}
        run = {"method": method.name, "k": k if method.per_k else None, "seed": seed}
        curves, chosen = [run | curve for curve in trained.history["curves"]], trained.history["chosen"]

        notes = [f"{method.name} {outcome.caveat}"] if outcome.caveat else []
        if chosen.get("released_weights"):
            notes.append("dia is the authors' released weights, not trained here.")
        begun, now = trained.recipe.to_config(), plan.recipe.to_config()
        if kept := ", ".join(f"{key}={value}" for key, value in begun.items() if value != now[key]):
            notes.append(f"{method.name}/{folder_name} keeps the settings that it began with: {kept}.")
        if _is_saturated(curves):
            notes.append(
                f"{method.name}'s discriminator is saturated: its mean verdict on generated subsets ended "
                f"within {_SATURATED} of 0 or 1, so its reward does little but set the size of a step."
            )
        about = (begun, chosen, curves, notes, trained.history.get("device"))
        return cls(method.name, method.summary, folder_name, k, seed, subsets, decisions, *about, draws_f1)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = read_arrays(path)
        about = json.loads(arrays["about"].item())
        about["subsets"] = {title: arrays[f"subsets-{place}"] for place, title in enumerate(about["subsets"])}
        about["draws_f1"] = {title: np.array(f1) for title, f1 in about.get("draws_f1", {}).items()}
        return cls(**about)

    def save(self, folder: Path) -> None:
        about = json.dumps(vars(self) | {"subsets": list(self.subsets)}, default=lambda array: array.tolist())
        arrays = {
            f"subsets-{place}": each.astype(np.int32) for place, each in enumerate(self.subsets.values())
        }
        write_arrays(folder / PREDICTIONS.format(self.k), arrays | {"about": np.array(about)})


def _is_saturated(curves: list[dict[str, Any]]) -> bool:
    ends = [curve["epochs"][-1] for curve in curves if curve["phase"] == "fine-tuning" and curve["epochs"]]
    verdicts = [end["discriminator_on_generated"] for end in ends if "discriminator_on_generated" in end]
    return any(min(verdict, 1 - verdict) < _SATURATED for verdict in verdicts)


def stored_predictions(
    folder: Path, dataset: Dataset, rows: np.ndarray, sizes: Sequence[int]
) -> tuple[list[Predictions], list[str]]:
    """Those of all finished runs in `folder`, and notes on any whose code is edited or missing."""
    found: list[Predictions] = []
    notes = []
    known = method_names()
    for run in sorted(history.parent for history in folder.glob("*/*/history.json")):
        identity = stored_identity(run)
        if identity.get("data") != dataset.checksum or (name := identity["method"]) != run.parent.name:
            continue
        if name in known:
            _predict_missing(run, identity, dataset, rows, sizes)
            if has_other_code(identity, {"method": name, "code": find_method(name).code}):
                notes.append(f"{name} has been edited since it was trained; --redo={name} trains it again.")
        found += (its := list(map(Predictions.load, run.glob(PREDICTIONS.format("*")))))
        if not its:
            notes.append(f"{name}/{run.name} is left out until {name} is among the --methods once more.")
    places = {name: place for place, name in enumerate(known)}
    found.sort(key=lambda each: (each.seed, places.get(each.method, len(known)), each.method, each.k))
    return found, notes


def _predict_missing(
    folder: Path, identity: dict[str, Any], dataset: Dataset, rows: np.ndarray, sizes: Sequence[int]
) -> None:
    """For a run that served as another's start, was scored at other sizes, or is an earlier release's."""
    method, seed = find_method(identity["method"]), identity["seed"]
    missing = [k for k in ([identity["k"]] if identity["k"] else sizes) if not _is_stored(folder, k)]
    if not missing:
        return
    plan = Plan(method, Changes(identity["recipe"]).apply(method.name, method.recipe))
    begun = plan.as_begun(folder)
    if trained := load_finished(begun, Run(method.name, begun.recipe, dataset, missing[0], seed, folder)):
        for k in missing:
            Predictions.of(plan, trained, dataset, rows, k, seed).save(folder)


def _is_stored(folder: Path, k: int) -> bool:
    return (folder / PREDICTIONS.format(k)).exists()
