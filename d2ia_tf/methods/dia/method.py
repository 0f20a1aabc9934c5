"""`dia`, with the authors' recipe, and `dia-tuned`, with settings chosen on validation."""

import dataclasses
import logging
from dataclasses import dataclass

import keras
import numpy as np

from d2ia_tf.data.authors.dia_assets import BIAS_FACTOR
from d2ia_tf.dpp.likelihood import Likelihood
from d2ia_tf.errors import InputError
from d2ia_tf.methods.dia.model import DiaTraining
from d2ia_tf.methods.registry import register_method
from d2ia_tf.tagging.scorer import linear_scorer
from d2ia_tf.tagging.tagger import Tagger
from d2ia_tf.training.recipe import SamplingRecipe, setting
from d2ia_tf.training.run import Run
from d2ia_tf.training.tuning import choose_settings

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Schedule(SamplingRecipe):
    steps: int = setting(200, low=1)
    batch_size: int = setting(1024, low=1)
    rate_decay: float = setting(0.98, high=1)
    rate_decay_steps: int = setting(50, low=1)
    momentum: float = setting(0.9, high=1)
    initial_scale: float = 0.001


@dataclass(frozen=True)
class DiaRecipe(_Schedule):
    learning_rate: float = 1.0
    weight_decay: float = 1e-4
    bias_input: float = setting(1 / BIAS_FACTOR, low=1e-9)
    released: bool = True  # use the authors' weights where there are some, unless a setting above is changed


@dataclass(frozen=True)
class TunedDiaRecipe(_Schedule):
    """Every combination is tried, on features scaled to a mean squared length of `feature_length` squared."""

    learning_rates: tuple[float, ...] = (0.3, 1.0)
    weight_decays: tuple[float, ...] = (0.0003, 0.001, 0.003, 0.01)
    bias_inputs: tuple[float, ...] = setting((1.0,), low=1e-9)
    feature_length: float = setting(6.0, low=1e-9)


def train_dia(run: Run) -> Tagger:
    recipe: DiaRecipe = run.recipe
    untouched = dataclasses.replace(recipe, candidates=0, draws=SamplingRecipe.draws) == DiaRecipe()
    if run.dataset.released_weights and untouched and run.init is None:
        _log.info("Using the authors' released weights.")
        run.chosen["released_weights"] = True
        return run.tagger(linear_scorer(*run.dataset.released_weights, "exp"))
    trainer = _Trainer(run)
    return trainer.fit(
        "dia", run.rows, recipe.learning_rate, recipe.weight_decay, recipe.bias_input, watch=True
    )


def train_tuned_dia(run: Run) -> Tagger:
    recipe: TunedDiaRecipe = run.recipe
    mean, variance = run.dataset.moments(run.rows)
    trainer = _Trainer(run, recipe.feature_length / (float(np.sqrt(np.sum(mean**2 + variance))) or 1))

    def validation_f1(learning_rate: float, weight_decay: float, bias_input: float) -> float:
        phase = f"trial-{learning_rate:g}-{weight_decay:g}-{bias_input:g}"
        return run.validation_f1(trainer.fit(phase, run.fit_rows, learning_rate, weight_decay, bias_input))

    best = choose_settings(
        run,
        validation_f1,
        learning_rate=recipe.learning_rates,
        weight_decay=recipe.weight_decays,
        bias_input=recipe.bias_inputs,
    )
    return run.tagger(trainer.fit("dia", run.rows, **best, watch=True).scorer)


def linear_weights(tagger: Tagger) -> list[np.ndarray]:
    """The kernel and bias of a DIA model or a generator, to start another model from."""
    weights, tags = tagger.scorer.get_weights(), len(tagger.vocabulary)
    if len(weights) != (3 if tagger.scorer.noise_width else 2) or weights[0].shape != (
        tagger.feature_count,
        tags,
    ):
        raise InputError(f"--init must be a linear model such as dia; got {tagger.about.get('method')}")
    return [weights[0], weights[-1]]


class _Trainer:
    """One tagger takes the weights of every fit, so that its sampling graphs are traced once."""

    def __init__(self, run: Run, feature_input: float = 1.0) -> None:
        self._run, self._feature_input = run, feature_input
        self._likelihood = Likelihood(run.dataset.vocabulary, single_precision=True)
        shape = (run.dataset.feature_count, len(run.dataset.vocabulary))
        random = np.random.RandomState(run.seed).normal(0, run.recipe.initial_scale * feature_input, shape)
        self._start = linear_weights(run.init) if run.init else [random, np.zeros(shape[1])]
        self._tagger = run.tagger(linear_scorer(self._start[0], self._start[1], "exp"))

    def fit(
        self,
        phase: str,
        rows: np.ndarray,
        learning_rate: float,
        weight_decay: float,
        bias_input: float,
        watch: bool = False,
    ) -> Tagger:
        recipe: _Schedule = self._run.recipe
        kernel, bias = self._start
        model = DiaTraining(self._likelihood, kernel, bias, self._feature_input, bias_input, weight_decay)
        schedule = keras.optimizers.schedules.ExponentialDecay(
            learning_rate, recipe.rate_decay_steps, recipe.rate_decay, staircase=True
        )
        model.compile(keras.optimizers.SGD(schedule, recipe.momentum))

        def current() -> Tagger:
            self._tagger.scorer.set_weights(model.linear_weights())
            return self._tagger

        self._run.fit(
            phase,
            model,
            rows,
            batch_size=recipe.batch_size,
            steps=recipe.steps,
            watch=current if watch else None,
        )
        return current()


register_method("dia", train_dia, DiaRecipe(), takes_init=True, plain_top_k=True)
register_method("dia-tuned", train_tuned_dia, TunedDiaRecipe(), takes_init=True)
