"""The phases of section 5.1: the start, the discriminator's pre-training, and fine-tuning."""

import math
from functools import cached_property
from typing import NamedTuple

import keras
import numpy as np

from d2ia_tf.models.selectors import HeaviestDraws
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.d2ia import examples
from d2ia_tf.research.methods.d2ia.discriminator import Discriminator
from d2ia_tf.research.methods.d2ia.gan import Gan
from d2ia_tf.research.methods.d2ia.generator import Generator
from d2ia_tf.research.methods.d2ia.recipes import SharedRecipe
from d2ia_tf.research.training.run import Run, sampling_selector

_CONSTANT_REWARD = math.log(2)  # of the control of a run that began with one
_FEWEST_SPARE = 3  # candidates beyond k in training; fewer leave less to learn from
_WORTH_COMPILING = 200_000  # images sampled; below this the plain graph has finished first


class Rates(NamedTuple):
    optimizer: str
    generator: float
    discriminator: float


class GanTrainer:
    """Fine-tunes on `rows`, any number of times from one start: the linear model of `kernel` and `bias`.

    `prefix` sets its phases apart from another trainer's.
    """

    def __init__(
        self, run: Run, rows: np.ndarray, kernel: np.ndarray, bias: np.ndarray, prefix: str = ""
    ) -> None:
        self._run, self._rows, self._prefix = run, rows, prefix
        self._recipe: SharedRecipe = run.recipe
        recipe, dataset = self._recipe, run.dataset
        self._targets = examples.of_dataset(
            dataset, rows, recipe.true_subsets, run.seed, recipe.peoples_subsets
        )
        self._feature_scale = run.papers_feature_scale(recipe.feature_length)
        if (offset := recipe.bias_offset) is None:
            best = np.concatenate([(x @ kernel + bias).max(axis=1) for _, x in dataset.blocks(rows)])
            offset = round(recipe.start_logit - float(best.mean()), 2)
        self.bias_offset = offset
        self._start = self._new_generator()
        self._start.kernel.assign(kernel / self._feature_scale)
        self._start.bias.assign_add(recipe.start_bias * bias)

    def start(self) -> Tagger:
        """A new copy of the generator before fine-tuning."""
        generator = self._new_generator()
        generator.set_weights(self._start.get_weights())
        return self._run.tagger(generator, self._selector)

    def with_noise(self, tagger: Tagger, spread: float) -> Tagger:
        """A copy of `tagger` whose noise moves the logits by a standard deviation of `spread`."""
        copy = self.start()
        copy.scorer.set_weights(tagger.scorer.get_weights())
        present = noise_spread(tagger.scorer)
        copy.scorer.noise_kernel.assign(tagger.scorer.noise_kernel * (present and spread / present))
        return copy

    def fine_tune(
        self, phase: str, tagger: Tagger, rates: Rates, is_control: bool = False, watch: bool = True
    ) -> Tagger:
        """Takes `tagger` back to the start first, so that trials can share its sampling graphs."""
        recipe, discriminator = self._recipe, self._pretrained_discriminator()
        tagger.scorer.set_weights(self._start.get_weights())
        mean = recipe.batch_reduction == "mean"
        gan = self._gan(tagger.scorer, discriminator, mean, self._run.seed, is_control)
        gan.compile(*(self._optimizer(rates.optimizer, rate) for rate in rates[1:]))
        self._fit(phase, gan, recipe.epochs, tagger if watch else None)
        return tagger

    def _new_generator(self) -> Generator:
        """As in the paper, W's noise rows and the bias are random."""
        recipe, dataset = self._recipe, self._run.dataset
        spreads = recipe.noise_scale, recipe.bias_scale
        generator = Generator(
            len(dataset.vocabulary),
            recipe.noise_width,
            *spreads,
            bias_offset=self.bias_offset,
            feature_scale=self._feature_scale,
            name="generator",
        )
        generator.build((None, dataset.feature_count))
        return generator

    @cached_property
    def _selector(self) -> HeaviestDraws:
        """With the start's own number of candidates, so that the two differ by the fine-tuning alone."""
        run, recipe = self._run, self._recipe
        spare = {} if run.init is None else run.init.about.get("chosen", {})
        more = {name: value for name, value in spare.items() if name == "spare_candidates"}
        return sampling_selector(run.dataset, recipe, draws_per_noise=recipe.draws_per_noise, **more)

    def _new_discriminator(self) -> Discriminator:
        return Discriminator(self._run.dataset.vocabulary, self._feature_scale, name="discriminator")

    def _pretrained_discriminator(self) -> Discriminator:
        discriminator = self._new_discriminator()
        discriminator.build(((None, self._run.dataset.feature_count), (None, None, None)))
        discriminator.set_weights(self._pretrained_weights)
        return discriminator

    @cached_property
    def _pretrained_weights(self) -> list[np.ndarray]:
        """Plain SGD on the batch mean: the paper's rate of 1 makes sense with nothing else."""
        discriminator = self._new_discriminator()
        gan = self._gan(self._start, discriminator, True, -1 - self._run.seed)
        gan.compile(discriminator_optimizer=keras.optimizers.SGD(self._recipe.pretrain_rate))
        self._fit("pre-training", gan, self._recipe.pretrain_epochs)
        return discriminator.get_weights()

    def _gan(
        self,
        generator: keras.Model,
        discriminator: Discriminator,
        batch_mean: bool,
        seed: int,
        is_control: bool = False,
    ) -> Gan:
        run, recipe = self._run, self._recipe
        images_seen = len(self._rows) * (recipe.pretrain_epochs + recipe.epochs * (1 + recipe.control))
        gan = Gan(
            generator,
            discriminator,
            k=run.k,
            beta=recipe.beta,
            draws=recipe.training_draws,
            candidates=recipe.candidates or run.k + max(self._selector.spare_candidates, _FEWEST_SPARE),
            weight_decay=recipe.weight_decay,
            batch_mean=batch_mean,
            seed=seed,
            fused_sampler=run.devices.xla is not False and images_seen > _WORTH_COMPILING,
            constant_reward=_CONSTANT_REWARD if is_control and recipe.constant_control else None,
            shuffle_rewards=is_control and not recipe.constant_control,
        )
        gan.build((None, run.dataset.feature_count))
        return gan

    def _optimizer(self, name: str, rate: float) -> keras.Optimizer:
        recipe = self._recipe
        steps = recipe.rate_decay_epochs * -(-len(self._rows) // recipe.batch_size)
        schedule = keras.optimizers.schedules.ExponentialDecay(rate, steps, recipe.rate_decay, staircase=True)
        if name == "adam":
            return keras.optimizers.Adam(schedule)
        return keras.optimizers.SGD(schedule, momentum=0.9 if name == "momentum" else 0.0)

    def _fit(self, phase: str, gan: Gan, epochs: int, watch: Tagger | None = None) -> None:
        phase, size = self._prefix + phase, self._recipe.batch_size
        self._run.fit(
            phase, gan, self._rows, batch_size=size, epochs=epochs, targets=self._targets, watch=watch
        )


def noise_spread(generator: Generator) -> float:
    """The standard deviation that z, which is uniform from -1 to 1, gives a logit."""
    return float(np.sqrt(np.square(generator.noise_kernel.numpy()).sum(axis=0).mean() / 3))
