"""Measures and plots Corel5k's test F1 against the number of labelled photos, as in docs/learn.md.

python -m scripts.learning.curve COREL5K_DIR SCORES.json OUT.svg [METHOD:PHOTOS...]

Measures each named point, such as learn:150 or d2ia-plus:4493, keeps the others that SCORES.json holds, and
plots them all.
"""

import json
import sys
import tempfile
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from d2ia_tf import Dataset, evaluate, learn
from d2ia_tf.research.methods.planning import make_plans
from d2ia_tf.research.training.plan import train
from d2ia_tf.research.training.recipe import Changes
from scripts.learning.corel5k import Corel5k

DRAWS, MOST_PHOTOS_TO_REDRAW = 3, 200
LABELS = {"learn": "d2ia learn (SigLIP 2 and words)", "d2ia-plus": "d2ia-plus (ResNet-50, no words)"}
Scores = dict[str, dict[str, list[float]]]  # by method and number of photos, an F1 for each draw


def learn_f1(corel: Corel5k, rows: np.ndarray, scratch: Path) -> float:
    tags = scratch / "tags.csv"
    listed = ((corel.table[row].image, ";".join(corel.table[row].tags)) for row in [*rows, *corel.test])
    splits = ["train"] * len(rows) + ["test"] * len(corel.test)
    lines = (f"{image},{its},{split}\n" for (image, its), split in zip(listed, splits, strict=True))
    tags.write_text("".join(["image,tags,split\n", *lines]))
    return corel.test_f1(learn(corel.photos, tags, corel.words, corel.hierarchy))


def plus_f1(corel: Corel5k, rows: np.ndarray, scratch: Path) -> float:
    whole, rows = corel.dataset, np.concatenate([rows, corel.test])
    part = Dataset.from_arrays(whole.vocabulary, whole.read(rows), whole.labels[rows], whole.splits[rows])
    tagger = train(make_plans(["d2ia-plus"], Changes())[0], part, scratch / "run").tagger
    return evaluate(tagger, part, 3)["scores"][0]["f1"]


def measure(corel: Corel5k, method: str, photos: int) -> list[float]:
    """The draws share no photo."""
    f1_of, found = {"learn": learn_f1, "d2ia-plus": plus_f1}[method], []
    for draw in range(DRAWS if 0 < photos <= MOST_PHOTOS_TO_REDRAW else 1):
        with tempfile.TemporaryDirectory() as scratch:
            found.append(round(f1_of(corel, corel.train[draw * photos :][:photos], Path(scratch)), 2))
    print(f"{method}, {photos} photos: {np.mean(found):.1f} {found}", flush=True)
    return found


def plot(scores: Scores, out: Path) -> None:
    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for (method, label), colour in zip(LABELS.items(), ("#1769b5", "#8a919c"), strict=True):
        points = sorted((int(photos), float(np.mean(f1))) for photos, f1 in scores.get(method, {}).items())
        axes.plot(*zip(*points, strict=True), "o-", color=colour, label=label)
        for photos, f1 in points:
            offset = (0, 7 if method == "learn" else -14)
            axes.annotate(
                f"{f1:.1f}", (photos, f1), offset, textcoords="offset points", ha="center", color=colour
            )
    ticks = sorted(map(int, scores["learn"]))
    axes.set_xscale("symlog", linthresh=30, linscale=0.6)
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.set(xlabel="labelled photos", ylabel="F1 of 3 tags, Corel5k test", xlim=(-8, 1.5 * ticks[-1]))
    axes.margins(y=0.14)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    axes.legend(loc="lower right", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "d2ia"}):
        figure.savefig(out, metadata={"Date": None})


def main(folder: str, scores_file: str, out: str, *points: str) -> None:
    corel, kept = Corel5k(Path(folder)), Path(scores_file)
    scores: Scores = json.loads(kept.read_text()) if kept.exists() else {}
    for method, asked in (point.split(":") for point in points):
        photos = min(int(asked), len(corel.train))
        scores.setdefault(method, {})[str(photos)] = measure(corel, method, photos)
        kept.write_text(json.dumps(scores) + "\n")
    plot(scores, Path(out))


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
