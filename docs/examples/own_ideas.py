"""Your own training, discriminator, reward and way of choosing, as parts of the `d2ia` command.

python own_ideas.py reproduce --dataset=demo --methods=own-gan --set=choosing=rarest --baseline=dia
"""

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

import d2ia_tf


def subset_inputs(run: d2ia_tf.Run) -> tuple[keras.KerasTensor, keras.KerasTensor]:
    """Features, and tag indices [subsets, size] that are padded with -1."""
    return keras.Input([run.dataset.feature_count]), keras.Input([None, None], dtype="int32")


def bilinear_discriminator(run: d2ia_tf.Run) -> keras.Model:
    """The product of an image's vector and the sum of its tags' vectors."""
    features, subsets = subset_inputs(run)
    tags = ops.sum(layers.Embedding(len(run.dataset.vocabulary) + 1, 16)(subsets + 1), axis=2)
    products = ops.einsum("iw,isw->is", layers.Dense(16)(features), tags)
    return keras.Model((features, subsets), ops.sigmoid(products))


def above_the_mean(draws: d2ia_tf.Draws) -> tf.Tensor:
    """A reward for each draw, from the discriminator's verdict and the true F1."""
    worth = draws.verdicts + draws.f1
    return worth - tf.reduce_mean(worth, axis=1, keepdims=True)


def train(run: d2ia_tf.Run) -> d2ia_tf.Tagger:
    """A small network, trained by LSEP and then against a bilinear discriminator."""
    vocabulary = run.dataset.vocabulary
    hidden = [keras.Input([run.dataset.feature_count]), layers.Dense(64, "relu"), layers.Dropout(0.2)]
    network = keras.Sequential([*hidden, layers.Dense(len(vocabulary))])
    tagger = run.tagger(d2ia_tf.Scorer(network, quality="exp"))

    network.compile(keras.optimizers.Adam(0.02), d2ia_tf.LsepLoss())
    run.fit("ranking", network, epochs=8, watch=tagger)

    parts = {"vocabulary": vocabulary, "reward": above_the_mean, "fused_sampler": False}
    gan = d2ia_tf.Gan(tagger.scorer, bilinear_discriminator(run), run.k, seed=run.seed, **parts)
    gan.compile(generator_optimizer=keras.optimizers.Adam(1e-3), discriminator_optimizer="adam")
    run.fit("adversarial", gan, epochs=2, watch=tagger)
    return tagger


def rarest(run: d2ia_tf.Run, tagger: d2ia_tf.Tagger) -> keras.Model:
    """Chooses the draw whose tags are the rarest in training."""
    rarity = np.log((len(run.rows) + 1) / (run.dataset.labels[run.rows].sum(axis=0) + 1))
    features, subsets = subset_inputs(run)
    table = layers.Embedding(len(rarity) + 1, 1, weights=[np.append(0, rarity)[:, None]])
    return keras.Model((features, subsets), ops.sum(table(subsets + 1), axis=[2, 3]))


d2ia_tf.register_method("own-gan", train, per_k=True)
d2ia_tf.register_choosing("rarest", rarest)

if __name__ == "__main__":
    d2ia_tf.main()
