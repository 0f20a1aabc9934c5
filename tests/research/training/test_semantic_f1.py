"""Both versions of F1 inside the graph, against the evaluator."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings

import d2ia_tf
from d2ia_tf.research.methods.d2ia.draw_scores import DrawScores
from d2ia_tf.semantics.metrics import has_conflict, padded, union_of
from tests import plain


def check_both(vocabulary, truth):
    generator, images, tags = np.random.default_rng(0), len(truth), len(vocabulary)
    noisy = truth + generator.random(truth.shape) * 1.05
    chosen = noisy * generator.random(truth.shape) > 0.95
    in_graph = d2ia_tf.SemanticF1(vocabulary).per_image(tf.constant(truth), tf.constant(chosen))
    np.testing.assert_allclose(in_graph, d2ia_tf.semantic_scores(vocabulary, chosen, truth).f1, atol=1e-5)

    candidates = np.argsort(-noisy)[:, :8].astype(np.int32)
    places = np.argsort(generator.random((images, 8)))[:, :3].astype(np.int32)
    places[::3, 2] = -1
    subsets = union_of(np.where(places >= 0, np.take_along_axis(candidates, places, 1), -1), tags)
    distinct = ~has_conflict(vocabulary, subsets)
    path_ids = padded(vocabulary.path_table.of(truth))
    of_draws = (
        DrawScores(vocabulary).f1(*map(tf.constant, (places[:, None], candidates, path_ids))).numpy()[:, 0]
    )
    expected = d2ia_tf.semantic_scores(vocabulary, subsets, truth).f1
    np.testing.assert_allclose(of_draws[distinct], expected[distinct], atol=1e-5)


@pytest.mark.parametrize("name", ["espgame", "iaprtc12"])
def test_on_the_authors_hierarchies(released, name):
    check_both(released[name].vocabulary, released[name].test_labels)


@settings(max_examples=20)
@given(plain.vocabularies())
def test_on_any_hierarchy(vocabulary):
    raw = np.random.default_rng(1).random((100, len(vocabulary))) < 0.2
    check_both(vocabulary, vocabulary.complete(raw).toarray())


def test_the_loss_and_the_metric_work_in_a_users_own_model(demo, tmp_path):
    vocabulary, labels = demo.vocabulary, demo.labels.toarray()
    model = keras.Sequential([keras.Input([demo.feature_count]), keras.layers.Dense(len(vocabulary))])
    model.compile(
        keras.optimizers.Adam(0.05), d2ia_tf.DiaLoss(vocabulary), metrics=[d2ia_tf.SemanticF1(vocabulary, 3)]
    )
    history = model.fit(demo.features, labels, batch_size=200, epochs=4, verbose=0).history
    assert history["loss"][-1] < history["loss"][0]
    model.save(tmp_path / "own.keras")
    scores = d2ia_tf.load_model(tmp_path / "own.keras").evaluate(
        demo.features, labels, 600, 0, return_dict=True
    )
    top_3 = union_of(np.argsort(-model(demo.features))[:, :3], len(vocabulary))
    assert scores["semantic_f1"] == pytest.approx(
        d2ia_tf.semantic_scores(vocabulary, top_3, labels).f1.mean(), 1e-4
    )
