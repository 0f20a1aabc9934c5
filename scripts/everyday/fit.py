"""Fits constants.json, which is all that `everyday` takes from photos.

python -m scripts.everyday.fit SOURCES_DIR FLICKR8K_DIR

FLICKR8K_DIR holds images/, and people.csv with a `caption` column. Every second training photo is used.
"""

import csv
import itertools
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import optimize

from d2ia_tf.data.readers.tag_files import read_tags
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.semantics.people import Crowd
from scripts.everyday.parts import CONSTANTS_FILE, Constants, Parts

START = {
    "directions": [0.6, 0.6],
    "preference": [0.5, 0.0, 0.0, 0.0],
    "bias": [0.0, 0.0, 0.0, 0.0],
    "shift": 1.5,
    "attention": [-2.5, 0.0, 0.0],
    "slopes": [1.0, 0.4],
}
EPOCHS, BATCH, RATE = 6, 10, 0.04
SUBSETS = {"floor": (0.15, 0.18, 0.21), "deference": (0.2, 0.5), "diversity": (0.3, 0.5, 0.7)}
LEAST_UNION = 6.8  # tags in five subsets; five people give 7.5


def fit_scorer(parts: Parts, features: np.ndarray, shares: np.ndarray, counted: np.ndarray) -> dict[str, Any]:
    """To the share of people who name each `counted` tag, which is what a subset's F1 depends on."""
    constants, scorer = {name: tf.Variable(value) for name, value in START.items()}, parts.empty_scorer()
    random = np.random.RandomState(0)
    order = np.concatenate([random.permutation(len(features)) for _ in range(EPOCHS)])
    batches = np.array_split(order, len(order) // BATCH)
    optimizer = keras.optimizers.Adam(
        keras.optimizers.schedules.PolynomialDecay(RATE, len(batches)), 0.9, 0.99
    )

    @tf.function
    def step(features: tf.Tensor, shares: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            logits, _ = scorer.stateless_call([], parts.weights(constants), features)
            loss = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(shares, logits) * counted)
        variables = list(constants.values())
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))

    for rows in batches:
        step(features[rows], shares[rows])
    return {name: variable.numpy() for name, variable in constants.items()}


def calibrated(constants: Constants, logits: np.ndarray, named: np.ndarray) -> dict[str, Any]:
    """Keeps the order of the tags, and makes a score the chance that anyone `named` it."""
    likely = logits > -4  # or the line would suit the thousand absent words
    logits, named = logits[likely].astype(float), named[likely]

    def loss(line: np.ndarray) -> float:
        fitted = line[0] * logits + line[1]
        return float(np.mean(np.logaddexp(0, fitted) - named * fitted))

    scale, shift = optimize.minimize(loss, [1.0, 0.0]).x
    scaled = {name: scale * constants[name] for name in ("bias", "shift", "slopes")}
    changed = {**constants, **scaled, "shift": scaled["shift"] + shift}
    return {name: np.round(np.asarray(value, float), 3).tolist() for name, value in changed.items()}


def choose_subsets(parts: Parts, logits: np.ndarray, crowd: Crowd) -> dict[str, float]:
    """The settings of best agreement plus coverage, among those that show enough tags."""
    rows, tried = range(len(logits)), []
    for values in itertools.product(*SUBSETS.values()):
        settings = dict(zip(SUBSETS, values, strict=True))
        tagger = Tagger(
            Scorer(keras.layers.Identity()), parts.selector({"subsets": settings}), logits.shape[1]
        )
        records = tagger.tag(logits, 3, subsets=5)
        agreement = crowd.agreement(rows, [(record["subsets"] or [[]])[0] for record in records]).mean()
        coverage = crowd.coverage(rows, [record["ensemble"] for record in records]).mean()
        union = np.mean([len(record["ensemble"]) for record in records])
        print(
            f"{settings}: agreement {agreement:.1%}, coverage {coverage:.1%}, union {union:.2f}", flush=True
        )
        tried.append(((union >= LEAST_UNION, agreement + coverage), settings))
    return max(tried, key=lambda trial: trial[0])[1]


def main(sources: Path, flickr: Path) -> None:
    parts, captions = Parts.read(sources), defaultdict(list)
    entries = [entry for entry in read_tags(flickr / "people.csv") if entry.split == "train"][::2]
    with (flickr / "people.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            captions[row["image"]].append(row["caption"])
    shares = parts.words.shares([captions[entry.image] for entry in entries])
    photos = [flickr / "images" / entry.image for entry in entries]
    features = np.array([row for _, row in parts.source.features(photos)], np.float32)

    counted = parts.words.credit() == 1
    constants = fit_scorer(parts, features, shares, counted)
    logits = parts.scorer(constants).predict(features, verbose=0)
    constants = calibrated(constants, logits[:, counted], shares[:, counted] > 0)
    logits = parts.scorer(constants).predict(features, verbose=0)
    constants["subsets"] = choose_subsets(parts, logits, Crowd([entry.people for entry in entries]))
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in constants.items())
    CONSTANTS_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
