"""Trains your own Keras generator against the paper's discriminator, scores it and saves it as a tagger.

python own_generator.py DATASET.h5 MODEL.keras
"""

import sys

import keras
import tensorflow as tf

import d2ia_tf

dataset = d2ia_tf.Dataset.load(sys.argv[1])
vocabulary, rows = dataset.vocabulary, dataset.rows("train")
train_features, train_labels = dataset.read(rows), dataset.labels[rows].toarray()

# One logit per tag, from features and noise. The second input is optional.
keras.utils.set_random_seed(0)
features, noise = keras.Input([dataset.feature_count]), keras.Input([8])
hidden = keras.layers.Dense(64, "relu")(keras.layers.Concatenate()([features, 0.1 * noise]))
generator = keras.Model([features, noise], keras.layers.Dense(len(vocabulary))(hidden))

# The GAN learns only among the candidates that its generator already ranks best, so it needs a start.
generator.compile(keras.optimizers.Adam(0.01), d2ia_tf.LsepLoss())
generator.fit([train_features, tf.zeros([len(train_features), 8])], train_labels, epochs=5, verbose=0)

gan = d2ia_tf.Gan(generator, d2ia_tf.Discriminator(vocabulary), k=3, fused_sampler=False)
gan.compile(generator_optimizer=keras.optimizers.Adam(1e-4), discriminator_optimizer="sgd")
pairs = tf.data.Dataset.from_tensor_slices((train_features, train_labels)).shuffle(1000).batch(256)
gan.fit(pairs, epochs=2, verbose=2)

tagger = gan.tagger(dataset)
tagger.save(sys.argv[2])
print("F1 of the single subset:", d2ia_tf.evaluate(tagger, dataset, k=3)["scores"][0]["f1"])
