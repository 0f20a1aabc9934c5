"""`d2ia`, as section 5.1 of the paper trains it, and `d2ia-tuned`, with its rates chosen on validation."""

import functools

import numpy as np

from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.d2ia.recipes import GanRecipe, TunedGanRecipe
from d2ia_tf.research.methods.d2ia.trainer import GanTrainer, Rates, noise_spread
from d2ia_tf.research.methods.dia.method import linear_weights, refitted_weights
from d2ia_tf.research.methods.registry import register_method
from d2ia_tf.research.training.evaluation import predict
from d2ia_tf.research.training.run import Run
from d2ia_tf.research.training.tuning import choose_settings

_USUAL_RATES = {"sgd": 1e-2, "momentum": 1e-3, "adam": 1e-3}  # the generator's; as in the paper, D's is half
_STRONG_NOISE = 1.0  # in logits; about the spread of an image's candidates


def train_gan(run: Run) -> Tagger:
    recipe: GanRecipe = run.recipe
    assert run.init is not None  # --init, or the recipe's start
    rates = Rates(recipe.optimizer, recipe.generator_rate, recipe.discriminator_rate)
    kernel, bias = linear_weights(run.init)
    tagger = _with_variants(run, trainer := GanTrainer(run, run.rows, kernel, bias), rates)
    if recipe.control:
        run.chosen["noise_spread"] = round(noise_spread(tagger.scorer), 4)
        run.variants["no noise"] = trainer.with_noise(tagger, 0)
        run.variants["strong noise"] = trainer.with_noise(tagger, _STRONG_NOISE)
    return tagger


def train_tuned_gan(run: Run) -> Tagger:
    recipe: TunedGanRecipe = run.recipe
    start = run.init
    assert start is not None

    def trainer_on(rows: np.ndarray, prefix: str) -> GanTrainer:
        # A start that has seen the validation rows would favour the trials that change it least.
        is_own = np.array_equal(rows, run.rows)
        kernel, bias = linear_weights(start) if is_own else refitted_weights(run, start, "trial-start", rows)
        return GanTrainer(run, rows, kernel, bias, prefix)

    final = trainer_on(run.rows, "")
    is_held_out = np.array_equal(run.rows, run.fit_rows)
    trials = functools.cache(lambda: final if is_held_out else trainer_on(run.fit_rows, "trial-"))
    tried = functools.cache(lambda: trials().start())

    def validation_f1(optimizer: str, rate_factor: float) -> float:
        phase = f"{'trial-' * is_held_out}{optimizer}-{rate_factor:g}"
        tagger = trials().fine_tune(phase, tried(), _rates(optimizer, rate_factor), watch=False)
        return run.validation_f1_of(
            functools.partial(predict, tagger, run.dataset), sizes=[run.k], with_ensemble=True
        )

    best = choose_settings(run, validation_f1, optimizer=recipe.optimizers, rate_factor=recipe.rate_factors)
    return _with_variants(run, final, _rates(**best))


def _rates(optimizer: str, rate_factor: float) -> Rates:
    rate = rate_factor * _USUAL_RATES[optimizer]
    return Rates(optimizer, rate, rate / 2)


def _with_variants(run: Run, trainer: GanTrainer, rates: Rates) -> Tagger:
    """The control has the same start, batches and random numbers, so only the reward differs."""
    run.chosen["bias_offset"] = trainer.bias_offset
    run.variants["before fine-tuning"] = trainer.start()
    tagger = trainer.fine_tune("fine-tuning", trainer.start(), rates)
    if run.recipe.control:
        run.variants["control"] = trainer.fine_tune(
            "control", trainer.start(), rates, is_control=True, watch=False
        )
    return tagger


register_method("d2ia", train_gan, GanRecipe(), per_k=True, takes_init=True)
register_method("d2ia-tuned", train_tuned_gan, TunedGanRecipe(), per_k=True)
