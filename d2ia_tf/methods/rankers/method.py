"""The LSEP poster's systems: one linear ranker under each of five losses, each with the four decisions."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from d2ia_tf.methods.rankers import decisions
from d2ia_tf.methods.rankers import losses as ranking_losses
from d2ia_tf.methods.rankers.losses import RankingLoss
from d2ia_tf.methods.rankers.stages import DecisionTraining, RankerTraining, linear_ranker
from d2ia_tf.methods.registry import register_method
from d2ia_tf.semantics.cutoffs import Rankings
from d2ia_tf.tagging.scorer import Scorer
from d2ia_tf.tagging.tagger import Tagger
from d2ia_tf.training.fitting import EarlyStopping
from d2ia_tf.training.recipe import SamplingRecipe, setting
from d2ia_tf.training.run import Run
from d2ia_tf.training.tuning import choose_settings

_FEWEST_STEPS_PER_EPOCH = 16  # a small data set gets smaller batches, or the epochs would not train it
_COUNTS_COVERED = 0.99


@dataclass(frozen=True)
class RankerRecipe(SamplingRecipe):
    """Each weight decay is tried. The losses differ in size, so each has its own."""

    weight_decays: tuple[float, ...] = (0.001, 0.003, 0.01, 0.03)
    learning_rate: float = 0.01
    epochs: int = setting(15, low=1)
    batch_size: int = setting(256, low=1)
    unit_features: bool = True  # give every image's features one length
    decision_learning_rate: float = 0.001
    decision_epochs: int = setting(30, low=1)
    decision_patience: int = setting(3, low=1)
    max_count: int = 0  # of `label-count`; 0 stands for the count that 99% of the training images stay within


@dataclass(frozen=True)
class LsepRecipe(RankerRecipe):
    pairs: int = 0  # sampled per image, 1,000 on the poster; 0 is the exact loss, over all pairs


@dataclass(frozen=True)
class HingeRecipe(RankerRecipe):
    margin: float = 1.0


def train_ranker(run: Run, loss: RankingLoss) -> Tagger:
    """Makes every choice with a ranker that has not seen the validation rows, then fits all again."""
    trainer = _Trainer(run, loss)
    decays = run.recipe.weight_decays
    held_out = functools.cache(lambda decay: trainer.fit_ranker(f"trial-{decays.index(decay) + 1}", decay))

    def validation_f1(weight_decay: float) -> float:
        rankings = trainer.validation_rankings(held_out(weight_decay))
        return (rankings.best_k()[1] + rankings.best_threshold()[1]) / 2

    weight_decay = choose_settings(run, validation_f1, weight_decay=decays)["weight_decay"]
    ranker = held_out(weight_decay)
    rankings = trainer.validation_rankings(ranker)
    top_k, threshold = rankings.best_k()[0], rankings.best_threshold()[0]
    # No loss fixes the scores' level. With the threshold at 0, it shows as a score of 0.5, and it is where
    # the learned thresholds start.
    _lower(ranker, threshold)
    learned, epochs = trainer.new_decisions(), {}
    for decision in learned:
        epochs[decision.name] = trainer.fit_decision(decision, ranker)

    if not np.array_equal(run.rows, run.fit_rows):
        ranker = trainer.fit_ranker("ranker", weight_decay, final=True)
        _lower(ranker, threshold)
        learned = trainer.new_decisions()
        for decision in learned:
            trainer.refit_decision(decision, ranker, epochs[decision.name])

    run.chosen |= {"top_k": top_k, "threshold": threshold, "decision_epochs": epochs}
    rules: list[keras.Layer] = [decisions.TopKDecision(top_k), decisions.ThresholdDecision(0.0), *learned]
    return run.tagger(Scorer(ranker, "exp"), decisions={rule.name: rule for rule in rules})


def _lower(ranker: keras.Sequential, amount: float) -> None:
    *others, bias = ranker.get_weights()
    ranker.set_weights([*others, bias - amount])


class _Trainer:
    """Fits on the labels as people gave them, as the poster does, or else on the completed ones."""

    def __init__(self, run: Run, loss: RankingLoss) -> None:
        self._run, self._dataset, self._loss = run, run.dataset, loss
        self._recipe: RankerRecipe = run.recipe
        self._labels = run.dataset.labels if run.dataset.raw_labels is None else run.dataset.raw_labels
        self._moments = run.dataset.moments(run.rows)
        batch_size = min(self._recipe.batch_size, -(-len(run.fit_rows) // _FEWEST_STEPS_PER_EPOCH))
        self._batch_size = batch_size
        self._fit = functools.partial(run.fit, batch_size=batch_size, targets=self._targets)

    def fit_ranker(self, phase: str, weight_decay: float, final: bool = False) -> keras.Sequential:
        run, recipe = self._run, self._recipe
        rows = run.rows if final else run.fit_rows
        ranker = linear_ranker(*self._moments, self._labels.shape[1], recipe.unit_features)
        model = RankerTraining(ranker, self._loss, weight_decay, run.seed)
        steps = recipe.epochs * -(-len(rows) // self._batch_size)
        model.compile(
            keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(recipe.learning_rate, steps))
        )
        watch = functools.cache(lambda: run.tagger(Scorer(ranker, "exp")))
        self._fit(phase, model, rows, steps=steps, watch=watch if final else None)
        return ranker

    def validation_rankings(self, ranker: keras.Sequential) -> Rankings:
        blocks = self._dataset.blocks(self._run.validation_rows)
        return Rankings.of((ranker(features).numpy(), self._labels[rows]) for rows, features in blocks)

    def new_decisions(self) -> list[decisions.LearnedDecision]:
        width, tags, seed = self._dataset.feature_count, self._labels.shape[1], self._run.seed
        counts = np.diff(self._labels.indptr)[self._run.fit_rows]
        max_count = self._recipe.max_count or int(np.quantile(counts, _COUNTS_COVERED, method="higher"))
        learned = [
            decisions.LabelCountDecision(width, min(max_count, tags), seed=seed),
            decisions.LabelThresholdsDecision(width, tags, seed=seed),
        ]
        for decision in learned:
            decision.scaling.set_moments(*self._moments)
        return learned

    def fit_decision(self, decision: decisions.LearnedDecision, ranker: keras.Sequential) -> int:
        """Stops early on the validation rows, and returns the best number of epochs."""
        model, rows = self._compiled(decision, ranker), self._run.validation_rows

        def validation_loss() -> float:
            blocks = self._dataset.blocks(rows)
            losses = [model.losses_of(features, self._labels[block].toarray()) for block, features in blocks]
            return float(np.concatenate(losses).mean())

        stopping = EarlyStopping(validation_loss, self._recipe.decision_patience)
        phase, epochs = f"trial-{decision.name}", self._recipe.decision_epochs
        return self._fit(phase, model, self._run.fit_rows, epochs=epochs, early_stopping=stopping).best_epoch

    def refit_decision(
        self, decision: decisions.LearnedDecision, ranker: keras.Sequential, epochs: int
    ) -> None:
        self._fit(decision.name, self._compiled(decision, ranker), self._run.rows, epochs=epochs)

    def _compiled(self, decision: decisions.LearnedDecision, ranker: keras.Sequential) -> DecisionTraining:
        model = DecisionTraining(decision, ranker)
        model.compile(keras.optimizers.Adam(self._recipe.decision_learning_rate))
        return model

    def _targets(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {"labels": self._labels[rows].toarray()}


def _register(name: str, loss: Callable[[Any], RankingLoss], recipe: RankerRecipe) -> None:
    # LSEP is the best of them on validation, so its plain top-k is the row for other methods to beat.
    register_method(name, lambda run: train_ranker(run, loss(run.recipe)), recipe, plain_top_k=name == "lsep")


_LARGE_DECAYS = (0.3, 1.0, 3.0, 10.0)
_register("lsep", lambda recipe: ranking_losses.LsepLoss(recipe.pairs or None), LsepRecipe())
_register(
    "warp", lambda recipe: ranking_losses.WarpLoss(recipe.margin), HingeRecipe(weight_decays=_LARGE_DECAYS)
)
_register(
    "ranking",
    lambda recipe: ranking_losses.PairwiseHingeLoss(recipe.margin),
    HingeRecipe(weight_decays=(0.1, 0.3, 1.0, 3.0)),
)
_register("bp-mll", lambda _: ranking_losses.BpMllLoss(), RankerRecipe(weight_decays=_LARGE_DECAYS))
_register(
    "softmax", lambda _: ranking_losses.SoftmaxLoss(), RankerRecipe(weight_decays=(0.01, 0.03, 0.1, 0.3))
)
