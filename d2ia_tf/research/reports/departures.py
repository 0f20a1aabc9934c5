"""Where the runs of a report depart from the D²IA-GAN paper and the DIA authors' code."""

from collections.abc import Iterator, Mapping
from typing import Any

from d2ia_tf.research.reports.paper import Results

_STATED = {
    "dia": {
        "steps": 200,
        "batch_size": 1024,
        "learning_rate": 1.0,
        "rate_decay": 0.98,
        "rate_decay_steps": 50,
    }
    | {"momentum": 0.9, "weight_decay": 1e-4, "bias_input": 1 / 80, "draws": 10, "choosing": "heaviest"},
    "d2ia": {"batch_size": 256, "pretrain_epochs": 20, "pretrain_rate": 1.0, "epochs": 50, "rate_decay": 0.1}
    | {"rate_decay_epochs": 10, "weight_decay": 1e-4, "beta": 0.5, "true_subsets": 10, "start": "dia"}
    | {"generator_rate": 1e-4, "discriminator_rate": 5e-5, "draws": 10, "choosing": "heaviest"},
}
_LEFT_OPEN = (
    "optimizer",
    "batch_reduction",
    "noise_width",
    "noise_scale",
    "training_draws",
    "draws_per_noise",
)


def departures(results: Results) -> list[str]:
    """Nothing, if neither `dia` nor `d2ia` is among the methods."""
    recipes = {name: recipe for name, recipe in results.get("recipes", {}).items() if name in _STATED}
    return list(_departures(results, recipes)) if recipes else []


def _departures(results: Results, recipes: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    if not (results["dataset"].get("papers_features") or results["dataset"]["paper_name"]):
        yield "The features are not the authors' VGG-F ones, so the figures do not compare with theirs."
        for name, recipe in recipes.items():
            if length := recipe.get("feature_length"):
                yield f"{name} scales the features to a length of {length:g}, so their unit does not matter."
    for name, recipe in recipes.items():
        stated = _STATED[name].items()
        if changed := [
            f"{key}={recipe[key]}, not {was}" for key, was in stated if recipe.get(key, was) != was
        ]:
            yield f"{name} has other settings than the authors': {'; '.join(changed)}."
    candidates = " or ".join(
        dict.fromkeys(str(each.get("candidates") or "k + 3") for each in recipes.values())
    )
    yield f"Draws are from the {candidates} best tags. The authors' code keeps 8 for 5; the paper omits it."
    if gan := recipes.get("d2ia"):
        chosen = (each for key, each in gan.items() if key.startswith("chosen, "))
        if (offset := next(chosen, gan).get("bias_offset")) or gan.get("start_bias"):
            yield f"d2ia's bias starts at DIA's plus {offset or 0:g}. The paper says only that it is random."
        if "people" in results and gan.get("peoples_subsets"):
            yield "d2ia's true subsets are people's own tags. The paper draws them from the labels."
        ours = ", ".join(f"{key}={gan[key]}" for key in _LEFT_OPEN if key in gan)
        yield f"The paper leaves these open, and the choices are ours: {ours}."
