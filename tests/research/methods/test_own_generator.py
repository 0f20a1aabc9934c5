import keras
import numpy as np
import pytest
import tensorflow as tf

import d2ia_tf
from d2ia_tf import InputError


def gan_of(demo, generator, optimizer="sgd"):
    gan = d2ia_tf.Gan(generator, d2ia_tf.Discriminator(demo.vocabulary), k=2, fused_sampler=False)
    gan.compile(optimizer, "sgd")
    return gan


def plain_network(demo):
    keras.utils.set_random_seed(0)
    return keras.Sequential(
        [keras.layers.Dense(len(demo.vocabulary), bias_initializer=keras.initializers.Constant(-10))]
    )


def test_a_network_without_noise_learns_from_tf_data_pairs_and_becomes_a_tagger(demo, tmp_path):
    gan, rows = gan_of(demo, plain_network(demo), keras.optimizers.Adam(0.03)), demo.rows("train")
    features, labels = demo.features[rows], demo.labels[rows].toarray()
    gan.build((None, demo.feature_count))
    before = d2ia_tf.evaluate(tagger := gan.tagger(), demo, 2)["scores"][0]["f1"]
    pairs = tf.data.Dataset.from_tensor_slices((features, labels)).batch(128)
    history = gan.fit(pairs, epochs=4, validation_data=[features[:50], labels[:50]], verbose=0).history
    assert history["val_f1"][-1] > history["f1"][0]
    assert d2ia_tf.evaluate(tagger, demo, 2)["scores"][0]["f1"] > before + 8

    tagger.save(tmp_path / "tagger.keras")
    gan.save(tmp_path / "gan.keras")
    for loaded in (
        d2ia_tf.Tagger.load(tmp_path / "tagger.keras"),
        d2ia_tf.load_model(tmp_path / "gan.keras").tagger(),
    ):
        np.testing.assert_array_equal(loaded(features[:3]), tagger(features[:3]))


def test_an_image_of_weight_zero_counts_for_nothing(demo):
    features, labels, weight = demo.features[:8], demo.labels[:8].toarray(), np.repeat([1.0, 0.0], 4)
    gan = gan_of(demo, plain_network(demo))
    gan.build((None, demo.feature_count))
    start = gan.get_weights()

    def after(*data, **options):
        gan.set_weights(start)
        gan.optimizer.iterations.assign(0)
        gan.fit(*data, shuffle=False, verbose=0, **options)
        return gan.generator.get_weights()[0]

    other = np.vstack([features[:4], -features[4:]])
    weighted = after(features, labels, sample_weight=weight)
    np.testing.assert_array_equal(after(other, labels, sample_weight=weight), weighted)
    assert not np.allclose(after(other, labels), weighted)
    triples = tf.data.Dataset.from_tensors((other, labels, weight))
    np.testing.assert_allclose(after(triples), weighted, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda gan, x, y: gan.fit(tf.data.Dataset.from_tensor_slices((x, y))), "must give batches"),
        (lambda gan, x, y: gan.fit(x), "give features and labels"),
        (lambda gan, x, y: gan.fit(x[:3], y), r"features must be \[8, "),
        (lambda gan, x, y: gan.fit(x, y, sample_weight=[1, 2]), "sample_weight must be 8"),
        (lambda gan, x, y: gan.fit(x, y, class_weight={0: 1}), "use sample_weight"),
        (lambda gan, x, y: gan.tagger(), "call `fit` first"),
        (
            lambda gan, x, y: d2ia_tf.Gan(keras.layers.Dense(3), gan.discriminator).fit(x, y),
            "logits an image",
        ),
    ],
)
def test_what_cannot_be_used_is_refused(demo, call, message):
    with pytest.raises(InputError, match=message):
        call(gan_of(demo, plain_network(demo)), demo.features[:8], demo.labels[:8].toarray())
