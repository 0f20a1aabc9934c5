"""The scorer of `d2ia-plus`: what each tag is expected to add to the semantic score."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from d2ia_tf.dpp.randomness import uniforms
from d2ia_tf.models.scaling import FeatureScaling
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.research.training.phase_model import Batch, PhaseModel
from d2ia_tf.semantics.metrics import path_scores
from d2ia_tf.semantics.vocabulary import Vocabulary


class PathTargets:
    """What a `PathScorer` learns from completed labels, kept sparse.

    A leaf scores the same whenever it applies. A *graded* tag does not: "plant" scores 1 on an image that
    has no more specific tag, and much less on one that has "tree".
    """

    def __init__(self, vocabulary: Vocabulary, labels: sparse.csr_array, rows: np.ndarray) -> None:
        path_ids = vocabulary.path_table.of(labels)
        scores = path_scores(vocabulary, path_ids)
        self.top_scores = scores[rows].max(axis=0).toarray().astype(np.float32)
        always_top = self.top_scores * labels[rows].sum(axis=0, dtype=np.float64)
        self.graded = np.flatnonzero(~np.isclose(scores[rows].sum(axis=0, dtype=np.float64), always_top))
        self._labels, self._paths = labels, np.diff(path_ids.indptr).astype(np.float32)
        self._shares = sparse.csr_array(scores[:, self.graded] / self.top_scores[self.graded], dtype="f4")

    def __call__(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        shares = np.minimum(self._shares[rows].toarray(), 1)
        return {"labels": self._labels[rows].toarray(), "shares": shares, "true_paths": self._paths[rows]}

    def base_rates(self, rows: np.ndarray) -> np.ndarray:
        """The outputs of a scorer that knows nothing of the image."""
        counts = np.concatenate([self._labels[rows].sum(axis=0), self._shares[rows].sum(axis=0)]) + 0.5
        odds = counts / np.maximum(len(rows) + 1 - counts, 0.5)
        return np.log([*odds, max(self._paths[rows].mean(), 1)])


class Outputs(NamedTuple):
    applies: tf.Tensor  # [images, tags], logits
    shares: tf.Tensor  # [images, graded tags], logits of the expected share of the tag's top score
    log_paths: tf.Tensor  # [images], of the number of true paths


@keras.saving.register_keras_serializable(package="d2ia_tf")
class PathScorer(Scorer):
    """One hidden layer on standardised features. Calling it gives the logit that each tag applies."""

    def __init__(self, tag_count: int, graded: Sequence[int], hidden_units: int, **kwargs: Any) -> None:
        super().__init__(quality="sigmoid", **kwargs)
        self.tag_count, self.hidden_units = tag_count, hidden_units
        self.graded = tuple(map(int, graded))
        self.scaling = FeatureScaling(per_image=True)
        self.hidden = keras.layers.Dense(hidden_units, "relu", name="hidden")
        self.head = keras.layers.Dense(tag_count + len(graded) + 1, kernel_initializer="zeros", name="head")

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.scaling.build(input_shape)
        self.hidden.build(input_shape)
        self.head.build((None, self.hidden_units))
        self.top_scores = self.add_weight((self.tag_count,), "ones", trainable=False, name="top_scores")
        self.slope = self.add_weight((), "ones", trainable=False, name="slope")
        self.shift = self.add_weight((), "zeros", trainable=False, name="shift")

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.outputs_of(features).applies

    def probability(self, features: tf.Tensor) -> tf.Tensor:
        """Calibrated by `slope` and `shift`, since the tags that get shown are the overrated ones."""
        return tf.sigmoid(self.slope * self(features) + self.shift)

    def outputs_of(self, features: tf.Tensor, input_mask: Any = 1.0, hidden_mask: Any = 1.0) -> Outputs:
        outputs = self.head(self.hidden(self.scaling(features) * input_mask) * hidden_mask)
        applies, shares, log_paths = tf.split(outputs, [self.tag_count, len(self.graded), 1], axis=1)
        return Outputs(applies, shares, log_paths[:, 0])

    def expectations(self, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each tag's expected path score [images, tags], and the expected number of true paths [images]."""
        outputs = self.outputs_of(features)
        return self.scores_of(outputs.applies, outputs.shares, tf.sigmoid), tf.exp(outputs.log_paths)

    def scores_of(self, applies: Any, shares: Any, link: Any = tf.identity) -> tf.Tensor:
        """Path scores [images, tags], from outputs or from their targets."""
        columns = np.arange(self.tag_count)
        columns[list(self.graded)] = self.tag_count + np.arange(len(self.graded))
        return self.top_scores * link(tf.gather(tf.concat([applies, shares], 1), columns, axis=1))

    def get_config(self) -> dict[str, Any]:
        sizes = {"tag_count": self.tag_count, "hidden_units": self.hidden_units}
        return super().get_config() | sizes | {"graded": list(self.graded)}


class PathTraining(PhaseModel):
    """Trains with dropout, and keeps a moving average of the weights, which is what tags."""

    def __init__(
        self, scorer: PathScorer, input_dropout: float, dropout: float, averaged_steps: int, seed: int
    ) -> None:
        super().__init__(seed=seed)
        self.scorer, self._rates, self._averaged_steps = scorer, (input_dropout, dropout), averaged_steps
        # Not Keras's own average, which overwrites the weights whenever `fit` returns, as on a resume.
        self.averages = [
            self.add_weight(weight.shape, "zeros", trainable=False, aggregation="only_first_replica")
            for weight in scorer.trainable_weights
        ]
        self.built = True

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.scorer(features)

    def step(self, batch: Batch) -> dict[str, tf.Tensor]:
        widths = [batch["features"].shape[1], self.scorer.hidden_units]
        # From the images' streams, so that dropout is the same after a resume and on any number of devices.
        chances = tf.split(tf.transpose(uniforms(self.stream(batch), sum(widths))), widths, axis=1)
        masks = [
            tf.cast(chance >= rate, tf.float32) / (1 - rate)
            for chance, rate in zip(chances, self._rates, strict=True)
        ]
        weights = self.scorer.trainable_weights
        with tf.GradientTape() as tape:
            losses = _losses(self.scorer.outputs_of(batch["features"], *masks), batch)
            objective = self.objective(batch, losses)
        self.descend(tape, objective, weights, self.optimizer)
        # Early steps count for less, so that the start is forgotten however short the training is.
        steps = tf.cast(self.optimizer.iterations, tf.float32)
        share = tf.maximum(1 / self._averaged_steps, 4 / (3 + steps))
        for average, weight in zip(self.averages, weights, strict=True):
            average.assign_add(share * (weight - average))
        return {"loss": losses}

    def copy_average_to(self, scorer: PathScorer) -> None:
        for weight, average in zip(scorer.trainable_weights, self.averages, strict=True):
            weight.assign(average.numpy())


def _losses(outputs: Outputs, batch: Batch) -> tf.Tensor:
    """Cross-entropy and Poisson's loss: both are lowest where an output is its target's expected value."""
    targets = tf.concat([batch["labels"], batch["shares"]], 1)
    entropy = tf.nn.sigmoid_cross_entropy_with_logits(targets, tf.concat(outputs[:2], 1))
    return tf.reduce_sum(entropy, 1) + tf.nn.log_poisson_loss(batch["true_paths"], outputs.log_paths)
