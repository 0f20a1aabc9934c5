"""The poster's two stages of training: a linear ranker, then a decision on top of the frozen ranker."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.models.scaling import FeatureScaling
from d2ia_tf.research.methods.rankers.decisions import LearnedDecision
from d2ia_tf.research.methods.rankers.losses import LsepLoss, RankingLoss, sampled_lsep
from d2ia_tf.research.training.phase_model import Batch, PhaseModel


def linear_ranker(mean: np.ndarray, variance: np.ndarray, tags: int, unit_features: bool) -> keras.Sequential:
    """For features of that `mean` and `variance`. Every loss is all but convex here, so it starts from 0."""
    scaling, dense = FeatureScaling(unit_features), keras.layers.Dense(tags, kernel_initializer="zeros")
    network = keras.Sequential([keras.Input(mean.shape), scaling, dense])
    scaling.set_moments(mean, variance)
    return network


class RankerTraining(PhaseModel):
    def __init__(self, network: keras.Sequential, loss: RankingLoss, weight_decay: float, seed: int) -> None:
        super().__init__(seed=seed)
        self.network, self._ranking_loss, self._weight_decay = network, loss, weight_decay
        self.built = True

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.network(features)

    def step(self, batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            losses = self.losses_of(batch, self(batch["features"]))
            objective = self.objective(batch, losses, [self.network.layers[-1].kernel], self._weight_decay)
        self.descend(tape, objective, self.trainable_weights, self.optimizer)
        return {"loss": losses}

    def losses_of(self, batch: Batch, scores: tf.Tensor) -> tf.Tensor:
        loss, labels = self._ranking_loss, batch["labels"] > 0
        if isinstance(loss, LsepLoss) and loss.pairs:
            # The loss's own sample hangs on the scores' last bits, which differ between devices.
            return sampled_lsep(labels, scores, loss.pairs, tf.cast(self.stream(batch), tf.int64))
        return loss.per_image(labels, scores)


class FoldTraining(RankerTraining):
    """One ranker per fold, side by side in one layer, each blind to the images of its own fold.

    A batch's "fold" is one-hot [images, folds].
    """

    def losses_of(self, batch: Batch, scores: tf.Tensor) -> tf.Tensor:
        folds, losses_of = batch["fold"].shape[1], super().losses_of
        losses = tf.stack([losses_of(batch, part) for part in tf.split(scores, folds, axis=1)], axis=1)
        # The factor keeps the loss as large, beside the weight decay, as that of a ranker on all rows.
        return folds / (folds - 1) * tf.reduce_sum((1 - batch["fold"]) * losses, axis=1)


def out_of_fold_scores(rankers: keras.Sequential, batch: Batch) -> tf.Tensor:
    """Each image's scores from the one of `FoldTraining`'s rankers that never saw it."""
    scores = tf.stack(tf.split(rankers(batch["features"]), batch["fold"].shape[1], axis=1), axis=1)
    return tf.reduce_sum(batch["fold"][:, :, None] * scores, axis=1)


class DecisionTraining(PhaseModel):
    def __init__(self, decision: LearnedDecision, scores_of: Callable[[Batch], tf.Tensor]) -> None:
        super().__init__()
        self.decision = decision
        # A function, so that Keras neither trains nor checkpoints the ranker's weights.
        self._scores_of = scores_of
        self.built = True

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.decision.network(features)

    def step(self, batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            losses = self.decision.loss(batch["features"], self._scores_of(batch), batch["labels"] > 0)
            objective = self.objective(batch, losses)
        self.descend(tape, objective, self.trainable_weights, self.optimizer)
        return {"loss": losses}
