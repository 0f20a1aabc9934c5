"""What our custom training steps share."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.dpp.randomness import streams
from d2ia_tf.research.training.batches import Targets

Batch = dict[str, tf.Tensor]


class PhaseModel(keras.Model):
    """A model whose `step` trains on a dict of tensors, alike on one device and on several.

    A batch holds "features", and from a `Run` also "labels" or whatever the phase asked for, "keys" (the
    images' rows) and "weight" (0 for the padding that gives every batch one shape). `logged` names the
    values that `step` returns per image; `fit` reports their means over the epoch.
    """

    def __init__(self, logged: Sequence[str] = ("loss",), seed: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seed = seed
        self.means = [keras.metrics.Mean(name=name) for name in logged]

    @property
    def metrics(self) -> list[keras.Metric]:
        return list(self.means)

    @property
    def optimizers(self) -> dict[str, keras.Optimizer]:
        """Each optimiser under the name that its learning rate is logged by."""
        return {"learning_rate": self.optimizer}

    @property
    def stored_variables(self) -> list[keras.Variable]:
        """What a checkpoint holds beside the optimisers' variables."""
        return self.weights

    def targets_for(self, dataset: Dataset, rows: np.ndarray) -> Targets:
        """What `step` needs of a batch of `rows`, besides the features."""
        return lambda batch: {"labels": dataset.labels[batch].toarray()}

    def compile(self, optimizer: Any = "sgd", **kwargs: Any) -> None:
        super().compile(optimizer=optimizer, **kwargs)
        self.build_optimizers()

    def build_optimizers(self) -> None:
        """Early, so that a checkpoint has variables to go into."""
        if not self.optimizer.built:
            self.optimizer.build(self.trainable_weights)

    def step(self, batch: Batch) -> dict[str, tf.Tensor]:
        """Updates the weights, usually through `objective` and `descend`; returns the `logged` values."""
        raise NotImplementedError

    def train_step(self, data: Any) -> dict[str, tf.Tensor]:
        batch = as_batch(data)
        return self.record(batch, self.step(batch))

    def record(self, batch: Batch, values: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        means = [mean for mean in self.means if mean.name in values]
        for mean in means:
            mean.update_state(values[mean.name], sample_weight=batch["weight"])
        return {mean.name: mean.result() for mean in means}

    def stream(self, batch: Batch) -> tf.Tensor:
        """Each image's randomness for this step, which no resuming or replica changes."""
        return streams(self.seed, tf.convert_to_tensor(self.optimizer.iterations), batch["keys"])

    @staticmethod
    def objective(
        batch: Batch,
        losses: tf.Tensor,
        decayed: Sequence[keras.Variable] = (),
        weight_decay: float = 0.0,
        mean: bool = True,
    ) -> tf.Tensor:
        """This replica's share of the whole batch's mean (or summed) loss, plus weight_decay / 2 |w|^2."""
        replica = tf.distribute.get_replica_context()
        total = tf.reduce_sum(batch["weight"] * losses)
        if mean:
            total = tf.math.divide_no_nan(total, replica.all_reduce("sum", tf.reduce_sum(batch["weight"])))
        if weight_decay and decayed:
            squares = tf.add_n([tf.nn.l2_loss(variable) for variable in decayed])
            total += weight_decay / replica.num_replicas_in_sync * squares
        return total

    @staticmethod
    def descend(
        tape: tf.GradientTape,
        objective: tf.Tensor,
        variables: list[keras.Variable],
        optimizer: keras.Optimizer,
    ) -> None:
        gradients = [tf.convert_to_tensor(gradient) for gradient in tape.gradient(objective, variables)]
        optimizer.apply_gradients(zip(gradients, variables, strict=True))


class Supervised(PhaseModel):
    """Trains a user's compiled Keras model with its own loss and optimiser, on 0/1 labels."""

    def __init__(self, network: keras.Model) -> None:
        super().__init__()
        self.network, self.built = network, True
        self.compile(network.optimizer)

    @property
    def stored_variables(self) -> list[keras.Variable]:
        """With the state of the random layers, so that dropout resumes as it would have gone on."""
        return self.network.variables

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.network(features)

    def step(self, batch: Batch) -> dict[str, tf.Tensor]:
        # Keras divides by the size of the batch, with its padding.
        weight = batch["weight"] / tf.reduce_mean(batch["weight"])
        with tf.GradientTape() as tape:
            outputs = self.network(batch["features"], training=True)
            loss = self.network.compute_loss(batch["features"], batch["labels"], outputs, weight)
        self.descend(tape, loss, self.trainable_weights, self.optimizer)
        return {"loss": loss * tf.ones_like(weight)}


def as_batch(data: Any) -> Batch:
    """Accepts a dict, or the `(features, labels)` of a plain `fit`."""
    inputs, labels, weight = keras.utils.unpack_x_y_sample_weight(data)
    batch = dict(inputs) if isinstance(inputs, dict) else {"features": inputs, "labels": labels}
    for name in {"features", "labels"} & set(batch):
        batch[name] = tf.cast(batch[name], tf.float32)
    size = tf.shape(batch["features"])[0]
    batch.setdefault("keys", tf.range(size))
    batch.setdefault("weight", tf.ones([size]))
    if weight is not None:
        batch["weight"] *= tf.cast(weight, tf.float32)
    return batch
