"""Made-up results in the shape of results.json."""

import pytest

METHODS = {
    "dia": 34.0,
    "dia-tuned": 35.0,
    "d2ia (before fine-tuning)": 33.0,
    "d2ia (control)": 34.23,
    "d2ia": 34.2,
}
CHOSEN = {"rate": 0.1, "trials": [{"rate": 0.1, "f1": 34.25}, {"rate": 0.001, "f1": 31.5}]}


def score_row(method, subset, k, f1):
    row = {"method": method, "subset": subset, "k": k, "precision": f1 + 7, "recall": f1 - 3, "f1": f1}
    row |= {"conflict_rate": 0.125, "mean_size": k - 0.25, "mean_paths": k + 0.5}
    if subset == "ensemble":
        row |= {"diversity": 0.62, "f1_without_ancestors": f1 - 1}
    runner_up = "d2ia" if method == "dia-tuned" else "dia-tuned"
    variants = [name for name in METHODS if name.startswith(f"{method} (")]
    gains = {
        name: f1 - METHODS[name] for name in ("dia", "dia-tuned", runner_up, *variants) if name != method
    }
    row["runner_up"] = runner_up
    versus = {
        name: {"difference": gain, "interval": [gain - 0.5, gain + 0.5]} for name, gain in gains.items()
    }
    return row | {"f1_by_seed": [f1 - 0.3, f1, f1 + 0.3], "f1_interval": [f1 - 2, f1 + 2], "versus": versus}


@pytest.fixture
def results():
    """What `reproduce` gives."""
    label_metrics = ["per_class_precision", "per_class_recall", "overall_precision", "overall_recall"]
    label_metrics += ["overall_f1", "mean_class_f1", "harmonic_class_f1", "exact_match"]
    return {
        "format": 1,
        "seeds": [0, 1, 2],
        "split": "test",
        "versions": {"d2ia-tf": "0.1.0", "tensorflow": "2.21.0"},
        "dataset": {
            "name": "harbour",
            "title": "harbour",
            "synthetic": False,
            "paper_name": None,
            "checksum": "c0ffee" * 10 + "beef",
            "tags": 260,
            "paths": 114,
            "features": 512,
            "train_images": 4500,
            "test_images": 499,
            "label_kind": "raw",
        },
        "scores": [
            score_row(method, subset, k, f1)
            for method, f1 in METHODS.items()
            for subset in ("single", "ensemble")
            for k in (3, 5)
        ],
        "label_scores": [
            {"method": "lsep", "decision": decision} | {key: 51.0 + n for n, key in enumerate(label_metrics)}
            for decision in ("top-k", "label-thresholds")
        ],
        "methods": {"dia": "A DPP on linear scores.", "d2ia": "DIA with noise.", "dia-tuned": ""},
        "recipes": {
            "dia": {"learning_rate": 1.0, "steps": 200},
            "d2ia": {"beta": 0.5, "start": "dia", "rates": [0.1, 0.001], "chosen, seed0": CHOSEN},
        },
        "curves": [
            {
                "method": "d2ia",
                "k": k,
                "seed": seed,
                "phase": "fine-tuning",
                "epochs": [
                    {"epoch": n, "loss": (k + seed) / n, "reward": n / (9 + seed)} for n in range(1, 9)
                ],
            }
            for k in (3, 5)
            for seed in (0, 1)
        ],
        "samples": [
            {
                "image": "boat.jpg",
                "photo": None,
                "truth": ["boat", "water"],
                "subsets": {"dia": [["boat", "sky"], ["water", "sky"]], "d2ia": [["boat", "water"]]},
            }
        ],
        "notes": ["Settings were chosen on the validation rows."],
    }
