"""`dia`, with the authors' recipe, and `dia-tuned`, with settings chosen on validation."""

import dataclasses
import logging
from dataclasses import dataclass
from functools import partial

import keras
import numpy as np

from d2ia_tf.data.authors.dia_assets import BIAS_FACTOR
from d2ia_tf.dpp.likelihood import Likelihood
from d2ia_tf.errors import InputError
from d2ia_tf.limits import MAX_CANDIDATES, MAX_K
from d2ia_tf.models.scorer import linear_scorer
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.dia.model import DiaTraining
from d2ia_tf.research.methods.registry import register_method
from d2ia_tf.research.training.evaluation import predict
from d2ia_tf.research.training.recipe import FEATURE_LENGTH, Changes, SamplingRecipe, retired, setting
from d2ia_tf.research.training.run import Run, sampling_selector
from d2ia_tf.research.training.tuning import choose_settings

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
    feature_length: float = setting(FEATURE_LENGTH, earlier=0.0)  # 0 takes the features as they are
    released: bool = True  # use the authors' weights where there are some, unless a setting above is changed


@dataclass(frozen=True)
class TunedDiaRecipe(_Schedule):
    """Every combination is tried. One of them is `dia`'s own."""

    learning_rates: tuple[float, ...] = setting((1.0, 3.0), former=(0.3, 1.0))
    weight_decays: tuple[float, ...] = setting((1e-4, 3e-4, 1e-3), former=(3e-4, 1e-3, 3e-3, 1e-2))
    bias_inputs: tuple[float, ...] = setting((1 / BIAS_FACTOR, 1.0), low=1e-9, former=(1.0,))
    feature_length: float = setting(FEATURE_LENGTH, former=6.0)
    scales_papers_features: bool = retired(False, earlier=True)
    # Candidates beyond k, tried last unless `candidates` is set.
    spare_candidates: tuple[int, ...] = setting((1, 2, 3), high=MAX_CANDIDATES - MAX_K, earlier=(3,))


def train_dia(run: Run) -> Tagger:
    recipe: DiaRecipe = run.recipe
    unused = {**vars(SamplingRecipe(hold_out=recipe.hold_out)), "feature_length": FEATURE_LENGTH}
    untouched = dataclasses.replace(recipe, **unused) == DiaRecipe()
    if run.dataset.released_weights and untouched and run.init is None:
        _log.info("Using the authors' released weights.")
        run.chosen["released_weights"] = True
        return run.tagger(linear_scorer(*run.dataset.released_weights, "exp"))
    trainer = _Trainer(run, recipe, run.init, run.papers_feature_scale(recipe.feature_length))
    return trainer.fit(
        "dia", run.rows, recipe.learning_rate, recipe.weight_decay, recipe.bias_input, watch=True
    )


def train_tuned_dia(run: Run) -> Tagger:
    recipe: TunedDiaRecipe = run.recipe
    trainer = _Trainer(run, recipe, run.init, _feature_input(run, recipe))

    def held_out(learning_rate: float, weight_decay: float, bias_input: float) -> Tagger:
        phase = f"trial-{learning_rate:g}-{weight_decay:g}-{bias_input:g}"
        return trainer.fit(phase, run.fit_rows, learning_rate, weight_decay, bias_input)

    best = choose_settings(
        run,
        lambda **settings: run.validation_f1(held_out(**settings)),
        learning_rate=recipe.learning_rates,
        weight_decay=recipe.weight_decays,
        bias_input=recipe.bias_inputs,
    )

    def with_spare(trained: Tagger, spare_candidates: int) -> Tagger:
        return run.tagger(
            trained.scorer, sampling_selector(run.dataset, recipe, spare_candidates=spare_candidates)
        )

    def both_f1(spare_candidates: int) -> float:
        """The ensemble counts too, or the fewest candidates would win by being the least diverse."""
        tagger = with_spare(held_out(**best), spare_candidates)
        return run.validation_f1_of(partial(predict, tagger, run.dataset), with_ensemble=True)

    tried = recipe.spare_candidates[-1:] if recipe.candidates else recipe.spare_candidates
    spare = choose_settings(run, both_f1, "candidates", spare_candidates=tried)
    return with_spare(trainer.fit("dia", run.rows, **best, watch=True), **spare)


def refitted_weights(run: Run, tuned: Tagger, phase: str, rows: np.ndarray) -> list[np.ndarray]:
    """The kernel and bias that the `dia-tuned` model would have, had it seen only `rows`."""
    stored, chosen = tuned.about["recipe"], tuned.about["chosen"]
    recipe = Changes(stored).apply("dia-tuned", TunedDiaRecipe())
    recipe = dataclasses.replace(recipe, **recipe.earlier_values(stored))
    settings = (chosen[name] for name in ("learning_rate", "weight_decay", "bias_input"))
    return linear_weights(
        _Trainer(run, recipe, None, _feature_input(run, recipe)).fit(phase, rows, *settings)
    )


def _feature_input(run: Run, recipe: TunedDiaRecipe) -> float:
    scale = run.feature_scale if recipe.scales_papers_features else run.papers_feature_scale
    return scale(recipe.feature_length)


def linear_weights(tagger: Tagger) -> list[np.ndarray]:
    """The kernel and bias of a DIA model or a generator, to start another model from."""
    weights, shape = tagger.scorer.get_weights(), (tagger.feature_count, len(tagger.vocabulary))
    if len(weights) != (3 if tagger.scorer.noise_width else 2) or weights[0].shape != shape:
        raise InputError(f"--init must be a linear model such as dia; got {tagger.about.get('method')}")
    scale, offset = getattr(tagger.scorer, "feature_scale", 1), getattr(tagger.scorer, "bias_offset", 0)
    return [scale * weights[0], weights[-1] - offset]


class _Trainer:
    """One tagger takes the weights of every fit, so that its sampling graphs are traced once."""

    def __init__(self, run: Run, recipe: _Schedule, init: Tagger | None, feature_input: float) -> None:
        self._run, self._recipe, self._feature_input = run, recipe, feature_input
        self._likelihood = Likelihood(run.dataset.vocabulary, single_precision=True)
        shape = (run.dataset.feature_count, len(run.dataset.vocabulary))
        random = np.random.RandomState(run.seed).normal(0, recipe.initial_scale * feature_input, shape)
        self._start = linear_weights(init) if init else [random, np.zeros(shape[1])]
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
        recipe = self._recipe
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
