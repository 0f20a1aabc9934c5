"""A trained sampler under other sampling settings, for `evaluate` and `study`."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError
from d2ia_tf.models.selectors import HeaviestDraws
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.training.choosing import check_choosing
from d2ia_tf.research.training.evaluation import check_fit
from d2ia_tf.research.training.inputs import inputs_for
from d2ia_tf.research.training.recipe import Changes, SamplingRecipe, setting
from d2ia_tf.research.training.run import Run

_OF_THE_SAMPLER = ("candidates", "draws", "draws_per_noise")


@dataclass(frozen=True)
class _Sampling(SamplingRecipe):
    draws_per_noise: int = setting(1, low=1, high=100)


def resampled(taggers: list[Tagger], changes: Changes, dataset: Dataset, k: int, seed: int) -> list[Tagger]:
    """Applies `changes` to those that sample. A new way of choosing is fitted on the training rows."""
    if not changes.values:
        return taggers
    changes.check_used({"sampling": _Sampling()}, {})
    recipe, stated = (
        changes.apply("sampling", _Sampling()),
        {key.rpartition(".")[2] for key in changes.values},
    )
    check_choosing(recipe.choosing)
    recipe.check_aim(dataset)
    samplers = [tagger for tagger in taggers if isinstance(tagger.selector, HeaviestDraws)]
    if not samplers:
        raise InputError("--set changes how a model samples, and no model here does")
    if "draws_per_noise" in stated and not any(tagger.scorer.noise_width for tagger in samplers):
        raise InputError(
            "draws_per_noise is for a generator with noise, such as d2ia's; no model here has one"
        )
    if stated & {"aim", "hold_out"} and recipe.choosing == "heaviest":
        raise InputError("aim and hold_out act on a way of choosing that is fitted; add --set=choosing=NAME")

    def changed(tagger: Tagger) -> Tagger:
        settings = {name: getattr(recipe, name) or None for name in _OF_THE_SAMPLER if name in stated}
        chooser = getattr(tagger.selector, "chooser", None)
        tagger = tagger.with_selector(tagger.selector.chosen_by(chooser, tagger.feature_count, **settings))
        if "choosing" not in stated:
            return tagger
        check_fit(tagger, inputs := inputs_for(tagger.feature_source, dataset))
        with tempfile.TemporaryDirectory() as folder:
            run = Run(recipe.choosing, recipe, inputs, k, seed, Path(folder))
            try:
                return run.choose(tagger)
            finally:
                run.board.close()

    return [changed(tagger) if tagger in samplers else tagger for tagger in taggers]
