"""D²IA-GAN's training step (section 4.3 of the paper)."""

import inspect
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.dpp.randomness import streams, uniforms
from d2ia_tf.dpp.sampler import Sampler, candidate_count, tags_at
from d2ia_tf.errors import InputError
from d2ia_tf.models.selectors import HeaviestDraws
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.d2ia import examples
from d2ia_tf.research.methods.d2ia import objectives as equations
from d2ia_tf.research.methods.d2ia.draw_scores import DrawScores
from d2ia_tf.research.methods.d2ia.draws import Draws, Sampled
from d2ia_tf.research.methods.d2ia.generator import as_generator
from d2ia_tf.research.training.batches import Targets
from d2ia_tf.research.training.evaluation import check_fit
from d2ia_tf.research.training.phase_model import Batch, PhaseModel, as_batch
from d2ia_tf.semantics.path_table import Labels
from d2ia_tf.semantics.vocabulary import Vocabulary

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
    "constant_reward",
    "shuffle_rewards",
    "reward",
    "discriminator_loss",
)
Hook = Callable[[Draws], tf.Tensor]
_JUDGED = ("discriminator_objective", "discriminator_on_true", "discriminator_on_generated", "f1")


@keras.saving.register_keras_serializable(package="d2ia_tf")
class Gan(PhaseModel):
    """Trains a generator against a discriminator, on features and completed labels.

    `generator` is a `Generator`, or your own Keras model of one logit per tag, from features or from two
    inputs: features and noise. `discriminator` is a `Discriminator`, or with `vocabulary` your own model from
    `(features, subsets)` to a verdict on each subset. One that is not `trainable` stays as it is.

    Each step samples `draws` subsets of at most `k` tags per image, and learns from the one of best F1.
    With `reward`, a function from `Draws` to [images, draws], the generator learns from all of them instead.
    `discriminator_loss`, from `Draws` to [images], stands in for Eq. 8.

    Compiled without a generator optimiser it pre-trains the discriminator, with beta = 0 and z = 0.
    `fused_sampler` spends some seconds of compiling on faster steps. `shuffle_rewards` gives each image
    another's rewards, as a control; `constant_reward` gives all the same.
    """

    def __init__(
        self,
        generator: keras.Layer,
        discriminator: keras.Layer,
        k: int = 3,
        beta: float = 0.5,
        draws: int = 10,
        candidates: int | None = None,
        true_subsets: int = 10,
        weight_decay: float = 1e-4,
        batch_mean: bool = True,
        seed: int = 0,
        fused_sampler: bool = True,
        constant_reward: float | None = None,
        *,
        shuffle_rewards: bool = False,
        reward: Hook | None = None,
        discriminator_loss: Hook | None = None,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(("generator_objective", "reward", *_JUDGED), seed, **kwargs)
        self.generator, self.discriminator = as_generator(generator), discriminator
        if vocabulary is None and not hasattr(discriminator, "vocabulary"):
            raise InputError("a Gan with your own discriminator needs `vocabulary`")
        self.vocabulary = vocabulary or discriminator.vocabulary
        self.shuffle_rewards, self.reward = shuffle_rewards, reward
        self.discriminator_loss = discriminator_loss
        self.k, self.beta, self.draws, self.true_subsets = k, beta, draws, true_subsets
        self.candidates = candidate_count(k, candidates, len(self.vocabulary))
        self.weight_decay, self.batch_mean = weight_decay, batch_mean
        self.fused_sampler, self.constant_reward = fused_sampler, constant_reward
        self._feature_count: int | None = None
        self.generator_optimizer: Any = None
        self._scores = DrawScores(self.vocabulary)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        if not self.generator.built:
            self.generator.build(input_shape)
        if (width := self.generator(tf.zeros([1, *input_shape[1:]])).shape[1:]) != [len(self.vocabulary)]:
            raise InputError(
                f"the generator must give {len(self.vocabulary)} logits an image; got shape {width}"
            )
        self._feature_count = input_shape[-1]
        some = tf.zeros([1, *input_shape[1:]]), tf.zeros([1, 2, self.k], tf.int32)
        if (shape := self.discriminator(some).shape) != (1, 2):
            raise InputError(f"the discriminator must give [images, subsets]; for 1 and 2 it gave {shape}")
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

    def targets_for(self, dataset: Dataset, rows: np.ndarray) -> Targets:
        return examples.of_dataset(dataset, rows, self.true_subsets, self.seed)

    def step(self, batch: Batch) -> dict[str, tf.Tensor]:
        stream, generator = self.stream(batch), self.generator
        if self.generator_optimizer is None:
            sampled = self._sample(generator(batch["features"]), batch, stream)
            return self._train_discriminator(batch, sampled, beta=0.0)
        noise = generator.noise(stream)
        with tf.GradientTape() as tape:
            logits = generator(batch["features"], noise, training=True)
            with tape.stop_recording():
                sampled = self._sample(logits, batch, stream)
                rewards = self._as_control(self._rewards(batch, sampled), stream)
            if self.reward is None:
                value = equations.policy_objective(logits, sampled.best()[0], rewards)
            else:
                log_quality = generator.log_quality(tf.gather(logits, sampled.candidates, batch_dims=1))
                value = equations.weighted_draws(log_quality, sampled.places, rewards)
            objective = self._decayed_objective(batch, -value, generator)
        self.descend(tape, objective, generator.trainable_weights, self.generator_optimizer)
        judged = self._train_discriminator(batch, sampled, self.beta)
        return {"generator_objective": value, "reward": tf.reduce_mean(rewards, axis=1), **judged}

    def test_step(self, data: Any) -> dict[str, tf.Tensor]:
        batch = as_batch(data)
        stream = self.stream(batch)
        logits = self.generator(batch["features"], self.generator.noise(stream))
        return self.record(batch, self._judge(batch, self._sample(logits, batch, stream), self.beta))

    def _sample(self, logits: tf.Tensor, batch: Batch, stream: tf.Tensor) -> Sampled:
        best, tags = tf.math.top_k(logits, self.candidates)
        sampler = Sampler.of(self.vocabulary)
        log_quality = self.generator.log_quality(best)
        places = sampler.sample_places(log_quality, tags, stream, self.k, self.draws, self.fused_sampler)
        f1 = self._scores.f1(places, tags, batch["true_path_ids"])
        return Sampled(tags, places, tags_at(places, tags), f1)

    def _verdicts(self, batch: Batch, subsets: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.discriminator((batch["features"], tf.cast(subsets, tf.int32)), training=training)

    def _draws(self, batch: Batch, sampled: Sampled, training: bool = False) -> Draws:
        verdicts, true = self._verdicts(batch, sampled.subsets, training), batch["true_subsets"]
        return Draws(batch["features"], sampled.subsets, verdicts, sampled.f1, tf.cast(true, tf.int32))

    def _rewards(self, batch: Batch, sampled: Sampled) -> tf.Tensor:
        """Eq. 7 for each prefix of the best draw, or else the user's reward for each draw."""
        if self.reward is None:
            return equations.reward(self._verdicts(batch, equations.prefixes(sampled.best()[0])))
        rewards = tf.cast(self.reward(self._draws(batch, sampled)), tf.float32)
        if not rewards.shape.is_compatible_with([None, self.draws]):
            raise InputError(f"`reward` must give [images, {self.draws}]; got shape {rewards.shape}")
        return rewards

    def _as_control(self, rewards: tf.Tensor, stream: tf.Tensor) -> tf.Tensor:
        if self.shuffle_rewards:
            return tf.gather(rewards, tf.argsort(uniforms(streams(stream, 1), 1)[0]))
        constant = self.constant_reward
        return rewards if constant is None else tf.fill(tf.shape(rewards), float(constant))

    def _judge(
        self, batch: Batch, sampled: Sampled, beta: float, training: bool = False
    ) -> dict[str, tf.Tensor]:
        if self.discriminator_loss is not None:
            draws = self._draws(batch, sampled, training)
            means = (tf.reduce_mean(values, axis=1) for values in (draws.verdicts, draws.f1))
            losses = self.discriminator_loss(draws)
            if losses.shape.rank != 1:
                raise InputError(f"`discriminator_loss` must give [images]; got shape {losses.shape}")
            return {"discriminator_objective": -losses, **dict(zip(_JUDGED[2:], means, strict=True))}
        subset, f1 = sampled.best()
        true = self._verdicts(batch, batch["true_subsets"], training)
        fake = self._verdicts(batch, subset[:, None], training)[:, 0]
        present = tf.cast(batch["true_subsets"][:, :, 0] >= 0, tf.float32)
        shares = present / tf.maximum(tf.reduce_sum(present, axis=1, keepdims=True), 1)
        value = equations.discriminator_objective(true, batch["true_f1"], shares, fake, f1, beta)
        return dict(zip(_JUDGED, (value, tf.reduce_sum(shares * true, axis=1), fake, f1), strict=True))

    def _train_discriminator(self, batch: Batch, sampled: Sampled, beta: float) -> dict[str, tf.Tensor]:
        model = self.discriminator
        if not model.trainable_weights:
            self.optimizer.iterations.assign_add(1)  # the random streams follow this count
            return self._judge(batch, sampled, beta)
        with tf.GradientTape() as tape:
            judged = self._judge(batch, sampled, beta, training=True)
            objective = self._decayed_objective(batch, -judged["discriminator_objective"], model)
        self.descend(tape, objective, model.trainable_weights, self.optimizer)
        return judged

    def _decayed_objective(self, batch: Batch, losses: tf.Tensor, model: keras.Layer) -> tf.Tensor:
        kernels = [weight for weight in model.trainable_weights if weight.ndim > 1]
        objective = self.objective(batch, losses, kernels, self.weight_decay, self.batch_mean)
        return objective + tf.nn.scale_regularization_loss(sum(model.losses, 0.0))

    def examples(self, features: Any, labels: Labels, sample_weight: Any = None) -> dict[str, np.ndarray]:
        """The dict that `fit` makes of arrays. Batching it yourself draws the true subsets only once."""
        return self._prepared(features, labels, sample_weight)

    def fit(self, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """Takes arrays, or a `tf.data.Dataset` of batches of (features, labels), with or without weights."""
        given = self._with_examples(super().fit, *args, **kwargs)
        if isinstance(given["x"], tf.data.Dataset):
            given.setdefault("shuffle", False)  # Keras cannot, and would warn
        if given.get("class_weight") is not None:
            raise InputError("an image has several tags, so class_weight has no meaning; use sample_weight")
        if (validation := given.get("validation_data")) is not None:
            parts = validation if isinstance(validation, list | tuple) else [validation]
            given["validation_data"] = (self._prepared(*parts),)
        return super().fit(**given)

    def evaluate(self, *args: Any, **kwargs: Any) -> Any:
        return super().evaluate(**self._with_examples(super().evaluate, *args, **kwargs))

    def tagger(self, dataset: Dataset | None = None) -> Tagger:
        """The generator with the paper's sampling. Given the `dataset` of its features, it can tag photos."""
        if self._feature_count is None:
            raise InputError("this Gan has seen no features yet; call `fit` first")
        selector = HeaviestDraws(
            self.vocabulary, spare_candidates=self.candidates - self.k, draws_per_noise=1
        )
        about = {"method": "gan", "k": self.k, "seed": self.seed, "dataset": dataset and dataset.title}
        source = None if dataset is None else dataset.feature_source
        tagger = Tagger(self.generator, selector, self._feature_count, feature_source=source, about=about)
        if dataset is not None:
            check_fit(tagger, dataset)
        return tagger

    def _with_examples(self, method: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The arguments of Keras's `method` by name, with the labels and the weights inside `x`."""
        given = inspect.signature(method).bind(*args, **kwargs).arguments
        given |= given.pop("kwargs", {})
        return given | {"x": self._prepared(*(given.pop(name, None) for name in ("x", "y", "sample_weight")))}

    def _prepared(self, x: Any, y: Any = None, weight: Any = None) -> Any:
        how = self.vocabulary, self.true_subsets, self.seed
        if isinstance(x, tf.data.Dataset):
            if y is not None or weight is not None:
                raise InputError(
                    "a tf.data.Dataset holds its own labels and weights; give no y or sample_weight"
                )
            is_prepared = isinstance(keras.utils.unpack_x_y_sample_weight(x.element_spec)[0], dict)
            x = x if is_prepared else examples.of_pairs(*how, x)
            features = keras.utils.unpack_x_y_sample_weight(x.element_spec)[0]["features"]
        elif y is not None:
            features = (x := examples.of_arrays(*how, x, y, weight))["features"]
        elif isinstance(x, dict):
            features = (x := x if weight is None else examples.weighted(x, weight))["features"]
        elif self.built and not hasattr(x, "shape"):
            return x  # a Python generator of batches of `examples`
        else:
            raise InputError("give features and labels as arrays, or as batches of a tf.data.Dataset")
        if not self.built:
            self.build((None, features.shape[-1]))
        return x

    def get_metrics_result(self) -> dict[str, Any]:
        """Leaves out the generator's values where it was not trained, which would read as zeros."""
        return {mean.name: float(mean.result()) for mean in self.means if mean.count.numpy() > 0}

    def get_config(self) -> dict[str, Any]:
        names = ("generator", "discriminator", "name", *_SETTINGS)
        config = keras.saving.serialize_keras_object({name: getattr(self, name) for name in names})
        is_own = self.vocabulary is not getattr(self.discriminator, "vocabulary", None)
        return config | {"vocabulary": self.vocabulary.to_config() if is_own else None}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Gan":
        stored = (config := dict(config)).pop("vocabulary", None)
        vocabulary = stored and Vocabulary.from_config(stored)
        return cls(**keras.saving.deserialize_keras_object(config), vocabulary=vocabulary)

    def get_compile_config(self) -> dict[str, Any] | None:
        optimizers = {
            "generator_optimizer": self.generator_optimizer,
            "discriminator_optimizer": self.optimizer,
        }
        return keras.saving.serialize_keras_object(optimizers) if self.compiled else None

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
