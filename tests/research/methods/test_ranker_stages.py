import functools

import keras
import numpy as np
import pytest
import tensorflow as tf

from d2ia_tf.research.methods.rankers import decisions, losses, stages

RANDOM = np.random.default_rng(0)
IMAGES, FEATURES, TAGS, FOLDS = 8, 5, 4, 2
BATCH = {
    "features": np.float32(RANDOM.normal(size=(IMAGES, FEATURES))),
    "labels": RANDOM.random((IMAGES, TAGS)) < 0.5,
    "fold": np.eye(FOLDS, dtype=np.float32)[np.arange(IMAGES) % FOLDS],
}


def rankers():
    network = stages.linear_ranker(np.zeros(FEATURES), np.ones(FEATURES), FOLDS * TAGS, True)
    kernel = network.layers[-1].kernel
    kernel.assign(np.random.default_rng(1).normal(size=kernel.shape))
    return network


def stepped(model, batch=BATCH, xla=False):
    model.compile(keras.optimizers.SGD(0.1))
    step = tf.function(model.train_step, jit_compile=True, autograph=False) if xla else model.train_step
    step(tf.nest.map_structure(tf.constant, batch))
    return model


def test_an_images_out_of_fold_scores_know_nothing_of_its_labels():
    def scores(labels):
        model = stages.FoldTraining(rankers(), losses.LsepLoss(), 0.01, 0)
        return stages.out_of_fold_scores(stepped(model, BATCH | {"labels": labels}).network, BATCH).numpy()

    first_fold = BATCH["fold"][:, 0] > 0
    same = (scores(BATCH["labels"]) == scores(BATCH["labels"] ^ first_fold[:, None])).all(axis=1)
    np.testing.assert_array_equal(same, first_fold)


def ranking(loss):
    return lambda: stages.FoldTraining(rankers(), loss, 0.01, 0)


def deciding(kind):
    scores_of = functools.partial(stages.out_of_fold_scores, rankers())
    return stages.DecisionTraining(kind(FEATURES, TAGS), scores_of)


STAGES = {
    "lsep": ranking(losses.LsepLoss()),
    "sampled": ranking(losses.LsepLoss(3)),
    "warp": ranking(losses.WarpLoss()),
    "bp-mll": ranking(losses.BpMllLoss()),
    "softmax": ranking(losses.SoftmaxLoss()),
    "label-count": lambda: deciding(decisions.LabelCountDecision),
    "label-thresholds": lambda: deciding(decisions.LabelThresholdsDecision),
}


@pytest.mark.parametrize("name", STAGES)
def test_a_step_is_the_same_under_xla(name):
    plain, compiled = (stepped(STAGES[name](), xla=xla).trainable_weights for xla in (False, True))
    assert np.any(compiled[-1].numpy() != 0)
    for ours, theirs in zip(plain, compiled, strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs.numpy(), rtol=1e-4, atol=1e-5)
