"""D²IA-GAN's training step (section 4.3 of the paper)."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from d2ia_tf.dpp.sampler import Sampler, candidate_count, tags_at
from d2ia_tf.methods.d2ia import objectives as equations
from d2ia_tf.methods.d2ia.discriminator import Discriminator
from d2ia_tf.methods.d2ia.draw_scores import DrawScores
from d2ia_tf.methods.d2ia.generator import Generator
from d2ia_tf.semantics.metrics import checked_labels, padded, semantic_scores, union_of
from d2ia_tf.semantics.path_table import Labels
from d2ia_tf.semantics.true_subsets import draw_true_subsets, true_path_ids
from d2ia_tf.semantics.vocabulary import Vocabulary
from d2ia_tf.training.phase_model import Batch, PhaseModel, as_batch

_SETTINGS = (
    "k",
    "beta",
    "draws",
    "candidates",
    "true_subsets",
    "weight_decay",
    "batch_mean",
    "seed",
    "fused_sampler",
)
_JUDGED = ("discriminator_objective", "discriminator_on_true", "discriminator_on_generated", "f1")


def gan_targets(vocabulary: Vocabulary, labels: Labels, most: int, seed: int) -> dict[str, np.ndarray]:
    """What a step needs of completed labels: each image's true paths, and true subsets with their F1."""
    labels = sparse.csr_array(checked_labels(vocabulary, labels))
    subsets = draw_true_subsets(vocabulary, labels, most, seed)
    scores = [
        semantic_scores(vocabulary, union_of(subsets[:, index], len(vocabulary)), labels).f1
        for index in range(most)
    ]
    return {
        "true_path_ids": padded(true_path_ids(vocabulary, labels)),
        "true_subsets": subsets,
        "true_f1": np.stack(scores, axis=1).astype(np.float32),
    }


@keras.saving.register_keras_serializable(package="d2ia_tf")
class Gan(PhaseModel):
    """Trains a `Generator` against a `Discriminator`, on features and completed labels.

    Each step samples `draws` subsets of at most `k` tags per image, and learns from the one of best F1.
    Compiled without a generator optimiser it pre-trains the discriminator, with beta = 0 and z = 0.
    `fused_sampler` spends some seconds of compiling on faster steps.
    """

    def __init__(
        self,
        generator: Generator,
        discriminator: Discriminator,
        k: int = 3,
        beta: float = 0.5,
        draws: int = 10,
        candidates: int | None = None,
        true_subsets: int = 10,
        weight_decay: float = 1e-4,
        batch_mean: bool = True,
        seed: int = 0,
        fused_sampler: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(("generator_objective", "reward", *_JUDGED), seed, **kwargs)
        self.generator, self.discriminator = generator, discriminator
        self.vocabulary = discriminator.vocabulary
        self.k, self.beta, self.draws, self.true_subsets = k, beta, draws, true_subsets
        self.candidates = candidate_count(k, candidates, len(self.vocabulary))
        self.weight_decay, self.batch_mean = weight_decay, batch_mean
        self.fused_sampler = fused_sampler
        self.generator_optimizer: Any = None
        self._scores = DrawScores(self.vocabulary)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        if not self.generator.built:
            self.generator.build(input_shape)
        if not self.discriminator.built:
            self.discriminator.build((input_shape, (None, None, None)))
        self.built = True
        if self.compiled:
            self.build_optimizers()

    def call(self, inputs: Any) -> tf.Tensor:
        return self.generator(inputs["features"] if isinstance(inputs, dict) else inputs)

    def compile(  # type: ignore[override]
        self, generator_optimizer: Any = None, discriminator_optimizer: Any = "sgd", **kwargs: Any
    ) -> None:
        self.generator_optimizer = generator_optimizer and keras.optimizers.get(generator_optimizer)
        super().compile(discriminator_optimizer, **kwargs)

    def build_optimizers(self) -> None:
        pairs = ((self.optimizer, self.discriminator), (self.generator_optimizer, self.generator))
        for optimizer, model in pairs:
            if self.built and optimizer is not None and not optimizer.built:
                optimizer.build(model.trainable_weights)

    @property
    def optimizers(self) -> dict[str, keras.Optimizer]:
        both = {"discriminator_rate": self.optimizer, "generator_rate": self.generator_optimizer}
        return {name: optimizer for name, optimizer in both.items() if optimizer is not None}

    def step(self, batch: Batch) -> dict[str, tf.Tensor]:
        stream = self.stream(batch)
        if self.generator_optimizer is None:
            subset, f1 = self._best_draw(self.generator(batch["features"]), batch, stream)
            return self._train_discriminator(batch, subset, f1, beta=0.0)
        generator = self.generator
        noise = generator.noise(stream)
        with tf.GradientTape() as tape:
            logits = generator(batch["features"], noise)
            with tape.stop_recording():
                subset, f1 = self._best_draw(logits, batch, stream)
                relevance = self.discriminator.relevance(batch["features"], subset[:, None])[:, 0]
                rewards = equations.reward(equations.prefix_verdicts(relevance))
            value = equations.policy_objective(logits, subset, rewards)
            decayed = [generator.kernel, generator.noise_kernel]
            objective = self.objective(batch, -value, decayed, self.weight_decay, self.batch_mean)
        self.descend(tape, objective, generator.trainable_weights, self.generator_optimizer)
        judged = self._train_discriminator(batch, subset, f1, self.beta)
        earned = equations.reward(judged["discriminator_on_generated"])
        return {"generator_objective": value, "reward": earned, **judged}

    def test_step(self, data: Any) -> dict[str, tf.Tensor]:
        batch = as_batch(data)
        stream = self.stream(batch)
        subset, f1 = self._best_draw(
            self.generator(batch["features"], self.generator.noise(stream)), batch, stream
        )
        return self.record(batch, self._judge(batch, subset, f1, self.beta))

    def _best_draw(self, logits: tf.Tensor, batch: Batch, stream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        best, tags = tf.math.top_k(logits, self.candidates)
        sampler = Sampler.of(self.vocabulary)
        log_quality = self.generator.log_quality(best)
        places = sampler.sample_places(log_quality, tags, stream, self.k, self.draws, self.fused_sampler)
        f1, winner = tf.math.top_k(self._scores.f1(places, tags, batch["true_path_ids"]), 1)
        return tags_at(tf.gather(places, winner[:, 0], batch_dims=1), tags), f1[:, 0]

    def _judge(self, batch: Batch, subset: tf.Tensor, f1: tf.Tensor, beta: float) -> dict[str, tf.Tensor]:
        true = self.discriminator((batch["features"], batch["true_subsets"]))
        fake = self.discriminator((batch["features"], subset[:, None]))[:, 0]
        present = tf.cast(batch["true_subsets"][:, :, 0] >= 0, tf.float32)
        shares = present / tf.maximum(tf.reduce_sum(present, axis=1, keepdims=True), 1)
        value = equations.discriminator_objective(true, batch["true_f1"], shares, fake, f1, beta)
        return dict(zip(_JUDGED, (value, tf.reduce_sum(shares * true, axis=1), fake, f1), strict=True))

    def _train_discriminator(
        self, batch: Batch, subset: tf.Tensor, f1: tf.Tensor, beta: float
    ) -> dict[str, tf.Tensor]:
        model = self.discriminator
        with tf.GradientTape() as tape:
            judged = self._judge(batch, subset, f1, beta)
            losses, decayed = -judged["discriminator_objective"], [model.image_kernel, model.tag_kernel]
            objective = self.objective(batch, losses, decayed, self.weight_decay, self.batch_mean)
        self.descend(tape, objective, model.trainable_weights, self.optimizer)
        return judged

    def examples(self, features: Any, labels: Labels) -> dict[str, np.ndarray]:
        """The dict that `fit` makes of arrays; batch it yourself to train from a `tf.data.Dataset`."""
        features = np.asarray(features, np.float32)
        if not self.built:
            self.build((None, features.shape[1]))
        targets = gan_targets(self.vocabulary, labels, self.true_subsets, self.seed)
        tagged = (targets["true_subsets"][:, 0, 0] >= 0).astype(np.float32)
        return {"features": features, "keys": np.arange(len(features)), "weight": tagged, **targets}

    def fit(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        if isinstance(validation := kwargs.get("validation_data"), tuple) and len(validation) == 2:
            kwargs["validation_data"] = (self.examples(*validation),)
        return super().fit(x if y is None else self.examples(x, y), None, *args, **kwargs)

    def evaluate(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().evaluate(x if y is None else self.examples(x, y), None, *args, **kwargs)

    def get_metrics_result(self) -> dict[str, Any]:
        """Leaves out the generator's values where it was not trained, which would read as zeros."""
        return {mean.name: float(mean.result()) for mean in self.means if mean.count.numpy() > 0}

    def get_config(self) -> dict[str, Any]:
        names = ("generator", "discriminator", "name", *_SETTINGS)
        return keras.saving.serialize_keras_object({name: getattr(self, name) for name in names})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Gan":
        return cls(**keras.saving.deserialize_keras_object(config))

    def get_compile_config(self) -> dict[str, Any] | None:
        optimizers = {
            "generator_optimizer": self.generator_optimizer,
            "discriminator_optimizer": self.optimizer,
        }
        return keras.saving.serialize_keras_object(optimizers) if self.compiled else None

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
