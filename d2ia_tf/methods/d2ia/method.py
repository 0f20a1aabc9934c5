"""`d2ia`: D²IA-GAN as section 5.1 of the paper trains it."""

import logging
from dataclasses import dataclass

import keras
import numpy as np

from d2ia_tf.methods.d2ia.discriminator import Discriminator
from d2ia_tf.methods.d2ia.gan import Gan, gan_targets
from d2ia_tf.methods.d2ia.generator import Generator
from d2ia_tf.methods.dia.method import linear_weights
from d2ia_tf.methods.registry import register_method
from d2ia_tf.tagging.tagger import Tagger
from d2ia_tf.training.recipe import SamplingRecipe, setting
from d2ia_tf.training.run import Run, sampling_selector

_WORTH_COMPILING = 200_000  # images sampled; below this the plain graph has finished first
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GanRecipe(SamplingRecipe):
    # As the paper states them.
    start: str = setting("dia", choices=("dia", "dia-tuned"))
    batch_size: int = setting(256, low=1)
    pretrain_epochs: int = 20
    pretrain_rate: float = 1.0
    epochs: int = 50
    generator_rate: float = 1e-4
    discriminator_rate: float = 5e-5
    rate_decay: float = setting(0.1, high=1)
    rate_decay_epochs: int = setting(10, low=1)
    weight_decay: float = 1e-4
    beta: float = setting(0.5, high=1)
    true_subsets: int = setting(10, low=1, high=100)
    # Left open by the paper; docs/method.md says how each was chosen.
    optimizer: str = setting("sgd", choices=("sgd", "momentum", "adam"))
    batch_reduction: str = setting("mean", choices=("mean", "sum"))
    noise_width: int = setting(50, low=1, high=4096)
    noise_scale: float = 0.001
    bias_scale: float = 0.01
    training_draws: int = setting(10, low=1, high=100)
    draws_per_noise: int = setting(1, low=1, high=100)


def train_gan(run: Run) -> Tagger:
    recipe: GanRecipe = run.recipe
    dataset, rows = run.dataset, run.rows
    selector = sampling_selector(dataset, recipe, draws_per_noise=recipe.draws_per_noise)
    generator = _initial_generator(run)
    untuned = _initial_generator(run)
    untuned.set_weights(generator.get_weights())
    run.variants["before fine-tuning"] = run.tagger(untuned, selector)
    tagger = run.tagger(generator, selector)
    discriminator = Discriminator(dataset.vocabulary, name="discriminator")

    _log.info("Drawing the true subsets.")
    tables = gan_targets(dataset.vocabulary, dataset.labels[rows], recipe.true_subsets, run.seed)

    def targets(batch: np.ndarray) -> dict[str, np.ndarray]:
        places = np.searchsorted(rows, batch)
        return {name: table[places] for name, table in tables.items()}

    images_seen = len(rows) * (recipe.pretrain_epochs + recipe.epochs)

    def gan(batch_mean: bool, seed: int) -> Gan:
        model = Gan(
            generator,
            discriminator,
            k=run.k,
            beta=recipe.beta,
            draws=recipe.training_draws,
            candidates=recipe.candidates or None,
            weight_decay=recipe.weight_decay,
            batch_mean=batch_mean,
            seed=seed,
            fused_sampler=run.devices.xla is not False and images_seen > _WORTH_COMPILING,
        )
        model.build((None, dataset.feature_count))
        return model

    # Plain SGD on the batch mean: the paper's rate of 1 makes sense with nothing else.
    pretraining = gan(batch_mean=True, seed=-1 - run.seed)
    pretraining.compile(discriminator_optimizer=keras.optimizers.SGD(recipe.pretrain_rate))
    size = recipe.batch_size
    run.fit(
        "pre-training", pretraining, rows, batch_size=size, epochs=recipe.pretrain_epochs, targets=targets
    )

    tuning = gan(recipe.batch_reduction == "mean", run.seed)
    per_epoch = -(-len(rows) // size)
    tuning.compile(
        *(_optimizer(recipe, rate, per_epoch) for rate in (recipe.generator_rate, recipe.discriminator_rate))
    )
    run.fit(
        "fine-tuning",
        tuning,
        rows,
        batch_size=size,
        epochs=recipe.epochs,
        targets=targets,
        watch=lambda: tagger,
    )
    return tagger


def _initial_generator(run: Run) -> Generator:
    """W's feature rows come from DIA; as in the paper, its noise rows and the bias are random."""
    recipe: GanRecipe = run.recipe
    assert run.init is not None  # --init, or the recipe's start
    tags = len(run.dataset.vocabulary)
    generator = Generator(tags, recipe.noise_width, recipe.noise_scale, recipe.bias_scale, name="generator")
    generator.build((None, run.dataset.feature_count))
    generator.kernel.assign(linear_weights(run.init)[0])
    return generator


def _optimizer(recipe: GanRecipe, rate: float, steps_per_epoch: int) -> keras.Optimizer:
    schedule = keras.optimizers.schedules.ExponentialDecay(
        rate, recipe.rate_decay_epochs * steps_per_epoch, recipe.rate_decay, staircase=True
    )
    if recipe.optimizer == "adam":
        return keras.optimizers.Adam(schedule)
    return keras.optimizers.SGD(schedule, momentum=0.9 if recipe.optimizer == "momentum" else 0.0)


register_method("d2ia", train_gan, GanRecipe(), per_k=True, takes_init=True)
