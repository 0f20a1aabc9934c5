"""DIA (Wu et al., CVPR 2017): a linear model of log q, trained by the DPP's likelihood."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.dpp.likelihood import Likelihood
from d2ia_tf.models.selectors import HasVocabulary
from d2ia_tf.research.training.phase_model import Batch, PhaseModel
from d2ia_tf.semantics.vocabulary import Vocabulary

LOGIT_CAP = math.log(1e4)


@keras.saving.register_keras_serializable(package="d2ia_tf")
class DiaLoss(HasVocabulary, keras.Loss):
    """log det(L + I) - log det(L_Y), for completed 0/1 labels and logits that are the log of L's diagonal."""

    saved_arguments = ("reduction",)

    def __init__(self, vocabulary: Vocabulary, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary = vocabulary
        self._likelihood = Likelihood(vocabulary)

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return self._likelihood.loss(y_pred, y_true)


class DiaTraining(PhaseModel):
    """Trains q = exp(theta^T [feature_input * x; bias_input]).

    The two inputs change only how fast, and under how much decay, the kernel and the bias learn.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        kernel: np.ndarray,
        bias: np.ndarray,
        feature_input: float,
        bias_input: float,
        weight_decay: float,
    ) -> None:
        super().__init__()
        self._likelihood, self._weight_decay = likelihood, weight_decay
        self._feature_input, self._bias_input = feature_input, bias_input
        self.kernel = self.add_weight(kernel.shape, "zeros", name="kernel")
        self.bias = self.add_weight(bias.shape, "zeros", name="bias")
        self.set_weights([kernel / feature_input, bias / bias_input])
        self.built = True

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self._feature_input * tf.matmul(features, self.kernel) + self._bias_input * self.bias

    def step(self, batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            logits = self(batch["features"])
            # As in the authors' code, the gradient passes straight through the cap.
            capped = tf.grad_pass_through(lambda values: tf.minimum(values, LOGIT_CAP))(logits)
            losses = self._likelihood.varying_loss(capped, batch["labels"])
            objective = self.objective(batch, losses, self.trainable_weights, self._weight_decay)
        self.descend(tape, objective, self.trainable_weights, self.optimizer)
        return {"loss": losses}

    def linear_weights(self) -> list[np.ndarray]:
        """The kernel and the bias for plain features."""
        return [self._feature_input * self.kernel.numpy(), self._bias_input * self.bias.numpy()]
