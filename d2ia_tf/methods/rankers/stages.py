"""The poster's two stages of training: a linear ranker, then a decision on top of the frozen ranker."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.methods.rankers.decisions import LearnedDecision
from d2ia_tf.methods.rankers.losses import LsepLoss, RankingLoss, sampled_lsep
from d2ia_tf.tagging.scaling import FeatureScaling
from d2ia_tf.training.phase_model import Batch, PhaseModel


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
            losses = self._per_image(batch, self(batch["features"]))
            objective = self.objective(batch, losses, [self.network.layers[-1].kernel], self._weight_decay)
        self.descend(tape, objective, self.trainable_weights, self.optimizer)
        return {"loss": losses}

    def _per_image(self, batch: Batch, scores: tf.Tensor) -> tf.Tensor:
        loss, labels = self._ranking_loss, batch["labels"] > 0
        if isinstance(loss, LsepLoss) and loss.pairs:
            # The loss's own sample hangs on the scores' last bits, which differ between devices.
            return sampled_lsep(labels, scores, loss.pairs, tf.cast(self.stream(batch), tf.int64))
        return loss.per_image(labels, scores)


class DecisionTraining(PhaseModel):
    def __init__(self, decision: LearnedDecision, ranker: keras.Layer) -> None:
        super().__init__()
        self.decision = decision
        # As a function, so that Keras neither trains nor checkpoints the ranker's weights.
        self._rank: Callable[[tf.Tensor], tf.Tensor] = ranker.__call__
        self.built = True

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.decision(features, self._rank(features))

    def losses_of(self, features: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        return self.decision.loss(features, self._rank(features), labels)

    def step(self, batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            losses = self.losses_of(batch["features"], batch["labels"] > 0)
            objective = self.objective(batch, losses)
        self.descend(tape, objective, self.trainable_weights, self.optimizer)
        return {"loss": losses}
