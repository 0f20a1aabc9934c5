"""`leml-dpp`: LEML's scores, scaled to [0, 1], as the qualities of the shared sampler."""

import functools
from dataclasses import dataclass

import keras

from d2ia_tf.models.scaling import UnitRange
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.leml.solver import LemlProblem, solve_leml
from d2ia_tf.research.methods.registry import register_method
from d2ia_tf.research.training.recipe import SamplingRecipe, setting
from d2ia_tf.research.training.run import Run
from d2ia_tf.research.training.tuning import choose_settings


@dataclass(frozen=True)
class LemlRecipe(SamplingRecipe):
    """Every combination of a rank and a ridge is tried. A rank past the tags or the features is full rank."""

    ranks: tuple[int, ...] = setting((100, 300), low=1)
    ridges: tuple[float, ...] = (0.001, 0.01)
    iterations: int = setting(50, low=1)


def train_leml(run: Run) -> Tagger:
    recipe: LemlRecipe = run.recipe
    dataset, rows = run.dataset, run.rows
    dense = keras.layers.Dense(len(dataset.vocabulary))
    network = keras.Sequential([keras.Input([dataset.feature_count]), dense, UnitRange()])
    # One tagger takes the weights of every trial, so that its sampling graphs are traced once.
    tagger = run.tagger(Scorer(network, "identity"))
    held_out = functools.cache(lambda: LemlProblem.of(dataset, run.fit_rows))

    def solve(problem: LemlProblem, rank: int, ridge: float) -> list[float]:
        solution = solve_leml(problem, rank, ridge, recipe.iterations)
        dense.set_weights([solution.kernel, solution.bias])
        return solution.objectives

    def validation_f1(rank: int, ridge: float) -> float:
        solve(held_out(), rank, ridge)
        return run.validation_f1(tagger)

    ranks = [min(rank, dataset.feature_count, len(dataset.vocabulary)) for rank in recipe.ranks]
    best = choose_settings(run, validation_f1, rank=ranks, ridge=recipe.ridges)
    objectives = list(enumerate(solve(LemlProblem.of(dataset, rows), **best)[1::2], 1))
    for iteration, objective in objectives:
        run.board.scalars({"leml/loss": objective}, iteration)
    run.curves.append({"phase": "leml", "epochs": [{"epoch": n, "loss": loss} for n, loss in objectives]})
    return run.tagger(tagger.scorer)


register_method("leml-dpp", train_leml, LemlRecipe())
