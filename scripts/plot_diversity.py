"""Plots the ensemble's F1 against how far apart its subsets are, as in docs/d2ia-plus.md.

python scripts/plot_diversity.py DATA.h5 REPRODUCE_DIR OUT.svg
"""

import json
import sys
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.tagging.tagger import Tagger
from d2ia_tf.training.evaluation import evaluate

SETTINGS = (0, 0.15, 0.3, 0.5, 0.7, 1)
OTHERS = {"dia": "s", "dia-tuned": "^", "d2ia": "v"}
AXES = {
    "diversity": "mean Jaccard distance between the subsets",
    "mean_paths": "paths that the ensemble covers",
}


def ensemble_curves(dataset: Dataset, folder: Path) -> dict[int, list[dict[str, float]]]:
    """For each size, the mean over the seeds at each of `SETTINGS`."""
    taggers = [Tagger.load(path) for path in sorted(folder.glob("d2ia-plus/seed*/model.keras"))]

    def point(k: int, setting: float) -> dict[str, float]:
        rows = [evaluate(tagger, dataset, k, diversity=setting)["scores"][1] for tagger in taggers]
        return {name: float(np.mean([row[name] for row in rows])) for name in ("f1", *AXES)}

    return {k: [point(k, setting) for setting in SETTINGS] for k in (3, 5)}


def main(dataset: str, folder: str, out: str) -> None:
    curves = ensemble_curves(Dataset.load(dataset), Path(folder))
    scores = json.loads(Path(folder, "results.json").read_text(encoding="utf-8"))["scores"]
    others = [row for row in scores if row["method"] in OTHERS and row["subset"] == "ensemble"]
    figure = Figure((9, 3.8), layout="constrained")
    for axes, (name, label) in zip(figure.subplots(1, 2, sharey=True), AXES.items(), strict=True):
        for (k, points), colour in zip(curves.items(), ("C0", "C1"), strict=True):
            places = [(point[name], point["f1"]) for point in points]
            axes.plot(*zip(*places, strict=True), "o-", color=colour, label=f"d2ia-plus, {k} tags")
            for setting, place in zip(SETTINGS, places if k == 3 else (), strict=False):
                axes.annotate(f"{setting:g}", place, (4, 4), textcoords="offset points", fontsize=8)
            for row in (row for row in others if row["k"] == k):
                style = {
                    "marker": OTHERS[row["method"]],
                    "color": colour,
                    "fillstyle": "none",
                    "linestyle": "",
                }
                axes.plot(row[name], row["f1"], label=f"{row['method']}, {k} tags", **style)
        axes.set(xlabel=label, ylabel="ensemble F1")
        axes.label_outer()
        axes.grid(alpha=0.25)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "d2ia"}):
        figure.savefig(out, metadata={"Date": None})


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
