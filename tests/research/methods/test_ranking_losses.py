import itertools
import math

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import optimize

from d2ia_tf.errors import InputError
from d2ia_tf.research.methods.rankers import losses

FORMS = {
    "lsep": (losses.LsepLoss, {}),
    "sampled lsep": (losses.LsepLoss, {"pairs": 40, "seed": 3}),
    "ranking": (losses.PairwiseHingeLoss, {}),
    "warp": (losses.WarpLoss, {}),
    "bp-mll": (losses.BpMllLoss, {}),
    "softmax": (losses.SoftmaxLoss, {}),
}


def make(name, **more):
    kind, settings = FORMS[name]
    return kind(**settings, **more)


def with_gradient(loss, labels, scores):
    with tf.GradientTape() as tape:
        tape.watch(scores)
        value = loss(labels, scores)
    return value, tape.gradient(value, scores)


def double_loop(name, labels, f):
    """One image's loss and gradient, pair by pair."""
    total, gradient = 0.0, np.zeros(len(f))
    for u in np.flatnonzero(labels):
        if name == "softmax":
            total -= math.log(math.exp(f[u]) / np.exp(f).sum())
            gradient += np.exp(f) / np.exp(f).sum() - np.eye(len(f))[u]
            continue
        rank = sum(1 + f[v] - f[u] > 0 for v in np.flatnonzero(~labels))
        weight = sum(1 / r for r in range(1, rank + 1)) if name == "warp" else 1
        for v in np.flatnonzero(~labels):
            if name in ("ranking", "warp"):
                term, slope = weight * max(0, 1 + f[v] - f[u]), weight * (1 + f[v] - f[u] > 0)
            else:
                term = slope = math.exp(f[v] - f[u])
            total += term
            gradient[v] += slope
            gradient[u] -= slope
    return (math.log1p(total), gradient / (1 + total)) if "lsep" in name else (total, gradient)


@pytest.mark.parametrize("name", FORMS)
def test_loss_and_gradient_match_a_double_loop_and_stay_finite(name):
    random = np.random.default_rng(0)
    labels = random.random((24, 9)) < 0.35  # at most 20 pairs, so the sample of 40 holds them all
    labels[0], labels[1] = False, True
    scores = random.normal(scale=2, size=labels.shape).astype(np.float32)
    scores[12:] = scores[12:].round()  # ties, and margins that are just met
    extreme = random.choice(np.float32([-1e4, 1e4]), labels.shape)
    expected = [double_loop(name, *image) for image in zip(labels, scores.astype(float), strict=True)]
    for run in (with_gradient, tf.function(with_gradient, jit_compile=True, autograph=False)):
        loss = make(name, reduction=None)
        value, gradient = run(loss, tf.constant(labels), tf.constant(scores))
        np.testing.assert_allclose(value, [image[0] for image in expected], rtol=1e-5, atol=1e-6)
        np.testing.assert_allclose(gradient, [image[1] for image in expected], rtol=1e-5, atol=1e-5)
        value, gradient = run(loss, tf.constant(labels), tf.constant(extreme))
        assert np.isfinite(value).all() and np.isfinite(np.square(gradient)).all()
        assert value[0] == 0 and not np.any(gradient[0])


@pytest.mark.parametrize("name", FORMS)
def test_a_hopeless_ranking_is_still_pushed_the_right_way(name):
    _, gradient = with_gradient(make(name), tf.constant([[1, 0]]), tf.constant([[-1e4, 1e4]]))
    assert gradient[0, 0] < 0 < gradient[0, 1]


@pytest.mark.parametrize("name", FORMS)
def test_no_tensor_grows_with_the_square_of_the_tags(name):
    spec = tf.TensorSpec([8, 4500])
    graph = tf.function(with_gradient, autograph=False).get_concrete_function(make(name), spec, spec).graph
    sizes = [output.shape.num_elements() or 0 for step in graph.get_operations() for output in step.outputs]
    assert max(sizes) == 8 * 4500


def test_sampled_pairs_are_different_and_equally_likely():
    labels = np.array([0, 1, 0, 0, 1, 0, 1, 0], bool)
    # Each pair's term is its own power of two, so the sum spells out which pairs were taken.
    scores = np.zeros(8)
    scores[labels], scores[~labels] = -np.log(2) * 5 * np.arange(3), np.log(2) * np.arange(5)
    starts = tf.range(15, dtype=tf.int64)
    value = losses.sampled_lsep(np.tile(labels, (15, 1)), tf.constant(np.tile(scores, (15, 1))), 4, starts)
    taken = np.expm1(value).round().astype(int)[:, None] >> np.arange(15) & 1
    assert set(taken.sum(axis=1)) == set(taken.sum(axis=0)) == {4}


def test_the_sample_follows_from_the_seed_and_the_image_alone():
    labels = np.tile(np.arange(30) < 5, (200, 1))
    scores = tf.constant(np.random.default_rng(0).normal(size=labels.shape), tf.float32)

    def taken(seed, rows):
        loss = losses.LsepLoss(pairs=1, seed=seed, reduction=None)
        return np.sign(with_gradient(loss, labels[rows], scores[rows])[1])

    everyone = taken(0, slice(None))
    assert everyone.any(axis=0).all()
    np.testing.assert_array_equal(everyone[50:], taken(0, slice(50, None)))
    assert (everyone != taken(1, slice(None))).any(axis=1).mean() > 0.9


def lsep_minimiser(label_sets, chances):
    loss = losses.LsepLoss(reduction=None, dtype="float64")

    def risk(scores):
        value, gradient = with_gradient(loss, label_sets, tf.constant(np.tile(scores, (len(chances), 1))))
        return chances @ value.numpy(), chances @ gradient.numpy()

    return optimize.minimize(risk, np.zeros(label_sets.shape[1]), jac=True).x


@pytest.mark.parametrize("seed", range(3))
def test_lsep_ranks_independent_labels_by_their_probability(seed):
    probability = np.random.default_rng(seed).uniform(0.05, 0.95, 6)
    label_sets = np.array(list(itertools.product([False, True], repeat=6)))
    chances = np.where(label_sets, probability, 1 - probability).prod(axis=1)
    assert np.argsort(lsep_minimiser(label_sets, chances)).tolist() == np.argsort(probability).tolist()


def test_lsep_can_misrank_correlated_labels():
    """The counter-example of docs/baselines.md."""
    label_sets = np.array([[1, 0, 0, 0, 0], [1, 1, 0, 0, 0], [0, 0, 1, 1, 1]], bool)
    chances = np.array([0.35, 0.3, 0.35])
    probability, scores = chances @ label_sets, lsep_minimiser(label_sets, chances)
    assert probability[1] < probability[2]
    assert scores[1] - scores[2] == pytest.approx(0.5, abs=0.01)


def test_lseps_minimiser_is_not_the_log_probability_even_for_independent_labels():
    label_sets = np.array([[1, 0], [0, 1], [1, 1], [0, 0]], bool)
    scores = lsep_minimiser(label_sets, np.array([0.8 * 0.8, 0.2 * 0.2, 0.8 * 0.2, 0.2 * 0.8]))
    assert scores[0] - scores[1] == pytest.approx(2 * math.log(0.8 / 0.2), abs=0.01)


@pytest.mark.parametrize("name", FORMS)
def test_a_users_model_fits_saves_and_loads(name, tmp_path):
    features = np.random.default_rng(0).normal(size=(50, 16)).astype(np.float32)
    labels = features > 0.5
    model = keras.Sequential([keras.Input([16]), keras.layers.Dense(16, kernel_initializer="zeros")])
    model.compile(keras.optimizers.Adam(0.05), make(name))
    history = model.fit(features, labels, batch_size=16, epochs=4, shuffle=False, verbose=0).history["loss"]
    assert history[-1] < 0.9 * history[0]
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert type(loaded.loss) is type(model.loss)
    assert loaded.loss(labels, loaded(features)) == model.loss(labels, model(features))


def test_bad_settings_and_shapes_are_refused():
    with pytest.raises(InputError, match="pairs"):
        losses.LsepLoss(pairs=0)
    with pytest.raises(InputError, match="margin"):
        losses.WarpLoss(margin=-1)
    with pytest.raises(InputError, match=r"\[images, tags\]"):
        losses.LsepLoss()(np.zeros((2, 1)), np.zeros((2, 3)))
