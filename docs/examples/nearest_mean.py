"""Adds a method from outside the package, and then is the `d2ia` command.

python nearest_mean.py reproduce --dataset=demo --methods=dia,nearest-mean --out=runs/own
"""

from dataclasses import dataclass

import keras
import numpy as np

import d2ia_tf


@dataclass(frozen=True)
class NearestMeanRecipe(d2ia_tf.SamplingRecipe):
    sharpness: float = 10.0


def train(run: d2ia_tf.Run) -> d2ia_tf.Tagger:
    """A tag's quality rises with the cosine between an image and the mean of the tag's training images."""
    means = run.dataset.labels[run.rows].T @ run.dataset.read(run.rows)
    means /= np.linalg.norm(means, axis=1, keepdims=True) + 1e-9
    cosines = keras.layers.Dense(len(means), use_bias=False)
    network = keras.Sequential([keras.Input(means.shape[1:]), keras.layers.UnitNormalization(), cosines])
    cosines.set_weights([run.recipe.sharpness * means.T])
    return run.tagger(d2ia_tf.Scorer(network, quality="exp"))


d2ia_tf.register_method("nearest-mean", train, NearestMeanRecipe())

if __name__ == "__main__":
    d2ia_tf.main()
