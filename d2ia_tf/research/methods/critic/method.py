"""`d2ia-critic`: D²IA-GAN with a critic that predicts a draw's F1, rewards the draws and chooses among them.

It uses only the package's public names, so it can be copied as the start of another idea.
"""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.critic.networks import Critic, FrozenLogits, worth_and_sizes
from d2ia_tf.research.methods.d2ia.draws import Draws
from d2ia_tf.research.methods.d2ia.gan import Gan
from d2ia_tf.research.methods.d2ia.generator import Generator
from d2ia_tf.research.methods.registry import register_method
from d2ia_tf.research.training.choosing import register_choosing
from d2ia_tf.research.training.recipe import SamplingRecipe, setting
from d2ia_tf.research.training.run import Run

_EXPONENTIAL = -30.0  # so far below 0, the generator's sigmoid is DIA's exponential


@dataclass(frozen=True)
class CriticRecipe(SamplingRecipe):
    start: str = setting("dia-tuned", choices=("dia", "dia-tuned"))
    choosing: str = "critic"
    feature_length: float = setting(3.0, low=1e-9)
    critic_steps: int = 200
    critic_rate: float = 0.03
    critic_decay: float = 5e-5
    image_share: float = setting(0.9, high=1)  # of an image's mean error, which changes no choice, is ignored
    steps: int = 300
    generator_rate: float = 2e-3
    training_draws: int = setting(10, low=2, high=100)
    control: bool = True  # also save the variants that each lack a part


def fit_critic(run: Run, tagger: Tagger) -> Critic:
    """Fits a critic to the true scores of `tagger`'s draws, by squared error."""
    recipe = run.recipe if isinstance(run.recipe, CriticRecipe) else CriticRecipe()
    for_people = getattr(run.recipe, "aim", "f1") == "agreement"

    def squared_error(draws: Draws) -> tf.Tensor:
        errors = draws.verdicts - (_agreement(draws) if for_people else draws.f1)
        errors -= recipe.image_share * tf.reduce_mean(errors, axis=1, keepdims=True)
        return tf.reduce_mean(tf.square(errors), axis=1)

    mean, variance = run.dataset.moments(run.rows)
    scale = recipe.feature_length / (float(np.sqrt(variance.sum())) or 1)
    critic = Critic(FrozenLogits.of(run, tagger.scorer), *worth_and_sizes(run), scale)
    critic.centre.assign(mean)
    sampled = Scorer(critic.logits, "exp")
    hooks = {"discriminator_loss": squared_error, "weight_decay": recipe.critic_decay}
    gan = _gan(run, recipe, tagger, sampled, critic, **hooks)
    gan.compile(discriminator_optimizer=_adam(recipe.critic_rate, recipe.critic_steps))
    run.fit("critic", gan, steps=recipe.critic_steps)
    critic.trainable = False
    return critic


def advantage(draws: Draws) -> tf.Tensor:
    """The critic's verdict, less its mean over the image's draws as a baseline."""
    return draws.verdicts - tf.reduce_mean(draws.verdicts, axis=1, keepdims=True)


def train_critic(run: Run) -> Tagger:
    recipe: CriticRecipe = run.recipe
    start = _start(run)
    critic = fit_critic(run, start)

    def fine_tuned(phase: str, is_control: bool) -> Tagger:
        tagger = _start(run)
        hooks = {"reward": advantage, "shuffle_rewards": is_control, "weight_decay": 0.0}
        gan = _gan(run, recipe, tagger, tagger.scorer, critic, **hooks)
        gan.compile(generator_optimizer=_adam(recipe.generator_rate, recipe.steps))
        run.fit(phase, gan, steps=recipe.steps, watch=None if is_control else tagger)
        return tagger

    # Fine-tuning brings in candidates that the first critic never judged, so another is fitted to choose.
    tagger = fine_tuned("fine-tuning", is_control=False)
    if recipe.control:
        run.variants["control"] = run.choose(fine_tuned("control", is_control=True))
        run.variants["heaviest"] = run.choose(tagger, "heaviest")
        run.variants["calibrated"] = run.choose(tagger, "calibrated")
        run.variants["no critic"] = run.choose(start, "calibrated")
    return run.choose(tagger)


def _start(run: Run) -> Tagger:
    """A generator with the weights of the DIA model, and no noise."""
    assert run.init is not None
    kernel, bias = run.init.scorer.get_weights()
    scale = run.feature_scale(run.recipe.feature_length)
    generator = Generator(len(bias), noise_width=0, bias_offset=_EXPONENTIAL, feature_scale=scale)
    generator.build((None, len(kernel)))
    generator.kernel.assign(kernel / scale)
    generator.bias.assign(bias + _EXPONENTIAL)
    return run.tagger(generator)


def _gan(
    run: Run, recipe: CriticRecipe, like: Tagger, generator: Scorer, critic: Critic, **hooks: Any
) -> Gan:
    return Gan(
        generator,
        critic,
        k=run.k,
        draws=recipe.training_draws,
        candidates=like.selector.candidates_for(run.k),
        seed=run.seed,
        fused_sampler=False,
        vocabulary=run.dataset.vocabulary,
        **hooks,
    )


def _adam(rate: float, steps: int) -> keras.Optimizer:
    return keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(rate, max(steps, 1)))


def _agreement(draws: Draws) -> tf.Tensor:
    """The plain F1 of each draw with a person's tags, as the mean over the image's people."""
    ours, theirs = draws.subsets[:, :, None, :, None], draws.true_subsets[:, None, :, None, :]
    shared = tf.reduce_sum(tf.cast((ours == theirs) & (ours >= 0), tf.float32), axis=[3, 4])
    sizes = [tf.reduce_sum(tf.cast(tags >= 0, tf.float32), axis=[3, 4]) for tags in (ours, theirs)]
    people = tf.reduce_sum(tf.minimum(sizes[1], 1), axis=2)
    return tf.math.divide_no_nan(tf.reduce_sum(2 * shared / tf.maximum(sum(sizes), 1), axis=2), people)


register_choosing("critic", fit_critic)
register_method("d2ia-critic", train_critic, CriticRecipe(), per_k=True)
