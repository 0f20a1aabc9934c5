import numpy as np
import pytest
import tensorflow as tf

from d2ia_tf import Vocabulary
from d2ia_tf.dpp.likelihood import Likelihood, log_prob


def loss_and_gradient(likelihood, logits, labels):
    logits = tf.constant(logits, tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(logits)
        loss = likelihood.loss(logits, tf.constant(labels, tf.float32))
    return loss.numpy(), tape.gradient(loss, logits).numpy()


@pytest.mark.parametrize("single_precision", [False, True])
@pytest.mark.parametrize("name", ["espgame", "iaprtc12"])
def test_loss_and_gradient_match_the_authors_code(released, shared, name, single_precision):
    case = np.load(shared / "reference" / f"{name}_dpp_loss.npz")
    likelihood = Likelihood(released[name].vocabulary, single_precision)
    loss, gradient = loss_and_gradient(likelihood, case["logits"], case["labels"])
    np.testing.assert_allclose(loss, case["loss"], atol=1e-4, rtol=0)
    np.testing.assert_allclose(gradient, case["gradient"], atol=1e-4, rtol=0)


def test_the_loss_is_minus_tensorflow_probabilitys_log_prob():
    generator = np.random.default_rng(0)
    vectors = generator.normal(size=(9, 12)) * (np.arange(9) > 0)[:, None]
    vocabulary = Vocabulary.from_hierarchy(list("abcdefghi"), vectors=vectors)
    logits, labels = generator.normal(size=(6, 9)), generator.random((6, 9)) < 0.4
    loss, _ = loss_and_gradient(Likelihood(vocabulary), logits, labels)
    np.testing.assert_allclose(loss, -log_prob(vocabulary, logits, labels), atol=1e-4)


@pytest.mark.parametrize("highest", [1e4, 1e10])
def test_twin_tags_and_widely_spread_qualities_stay_finite(highest):
    vocabulary = Vocabulary.from_hierarchy(list("abcd"), vectors=[[1, 2, 3], [1, 2, 3], [0, 1, 0], [1, 0, 0]])
    logits, labels = np.log([[highest, highest, 1e-30, 1]]), [[1, 1, 0, 0]]
    loss, gradient = loss_and_gradient(Likelihood(vocabulary, single_precision=True), logits, labels)
    assert np.isfinite(loss).all()
    np.testing.assert_allclose(gradient[0, :3], [-0.5, -0.5, 0], atol=2e-3)


def test_it_compiles_under_xla_and_agrees_with_the_plain_graph(demo):
    likelihood, logits = (
        Likelihood(demo.vocabulary, single_precision=True),
        tf.constant(demo.features[:4] @ np.eye(32, 40, dtype="f4")),
    )

    def gradient(logits):
        return tf.gradients(likelihood.log_normaliser(logits), logits)[0]

    plain, compiled = (tf.function(gradient, jit_compile=xla)(logits) for xla in (False, True))
    np.testing.assert_allclose(compiled, plain, atol=1e-5)
