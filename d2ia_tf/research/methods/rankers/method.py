"""The LSEP poster's systems: one linear ranker under each of five losses, each with the four decisions."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.errors import InputError
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.rankers import decisions
from d2ia_tf.research.methods.rankers import losses as ranking_losses
from d2ia_tf.research.methods.rankers.losses import RankingLoss
from d2ia_tf.research.methods.rankers.stages import (
    DecisionTraining,
    FoldTraining,
    RankerTraining,
    linear_ranker,
    out_of_fold_scores,
)
from d2ia_tf.research.methods.registry import register_method
from d2ia_tf.research.training.fitting import EarlyStopping
from d2ia_tf.research.training.phase_model import Batch
from d2ia_tf.research.training.recipe import SamplingRecipe, setting
from d2ia_tf.research.training.run import Run
from d2ia_tf.research.training.tuning import choose_settings
from d2ia_tf.semantics.cutoffs import Rankings

_FEWEST_STEPS_PER_EPOCH = 16  # a small data set gets smaller batches, or the epochs would not train it
_COUNTS_COVERED = 0.99
ScoresOf = Callable[[Batch], tf.Tensor]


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
    # The learned decisions are fitted on out-of-fold scores, and cut where validation F1 is best. 0 is the
    # poster's way: fitted on the scores of the ranker's own training rows, and cut at a probability of 0.5.
    decision_folds: int = setting(3, high=10, earlier=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decision_folds == 1:
            raise InputError("the setting decision_folds must be 0, or from 2 to 10; got 1")


@dataclass(frozen=True)
class LsepRecipe(RankerRecipe):
    pairs: int = 0  # sampled per image, 1,000 on the poster; 0 is the exact loss, over all pairs


@dataclass(frozen=True)
class HingeRecipe(RankerRecipe):
    margin: float = 1.0


def train_ranker(run: Run, loss: RankingLoss) -> Tagger:
    """Makes every choice with a ranker that has not seen the validation rows, then fits it again."""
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
    folds = run.recipe.decision_folds
    scores_of = trainer.fit_folds(weight_decay, threshold) if folds else _own_scores(ranker)
    learned = trainer.new_decisions()
    epochs = {decision.name: trainer.fit_decision(decision, scores_of, ranker) for decision in learned}
    if folds:
        cuts = {decision.name: decision.choose_cut(trainer.validation_blocks(ranker)) for decision in learned}
        run.chosen["decision_cuts"] = cuts

    if not np.array_equal(run.rows, run.fit_rows):
        ranker = trainer.fit_ranker("ranker", weight_decay, final=True)
        _lower(ranker, threshold)
        if not folds:  # a cut holds only for the network that it was chosen for
            learned = trainer.new_decisions()
            for decision in learned:
                trainer.refit_decision(decision, _own_scores(ranker), epochs[decision.name])

    run.chosen |= {"top_k": top_k, "threshold": threshold, "decision_epochs": epochs}
    rules: list[keras.Layer] = [decisions.TopKDecision(top_k), decisions.ThresholdDecision(0.0), *learned]
    return run.tagger(Scorer(ranker, "exp"), decisions={rule.name: rule for rule in rules})


def _own_scores(ranker: keras.Sequential) -> ScoresOf:
    return lambda batch: ranker(batch["features"])


def _lower(ranker: keras.Sequential, amount: float) -> None:
    *others, bias = ranker.get_weights()
    ranker.set_weights([*others, bias - amount])


class _Trainer:
    """Fits on the labels as people gave them, as the poster does, or else on the completed ones."""

    def __init__(self, run: Run, loss: RankingLoss) -> None:
        self._run, self._dataset, self._loss = run, run.dataset, loss
        self._recipe: RankerRecipe = run.recipe
        self._labels = run.dataset.given_labels
        self._moments = run.dataset.moments(run.rows)
        batch_size = min(self._recipe.batch_size, -(-len(run.fit_rows) // _FEWEST_STEPS_PER_EPOCH))
        self._batch_size = batch_size
        # By group, since a near-duplicate in another fold is as good as seen.
        groups = np.unique(run.dataset.groups, return_inverse=True)[1]
        self._fold_of = np.random.RandomState(run.seed).permutation(groups.max() + 1)[groups]
        self._fit = functools.partial(run.fit, batch_size=batch_size, targets=self._targets)

    def fit_ranker(self, phase: str, weight_decay: float, final: bool = False) -> keras.Sequential:
        run, recipe = self._run, self._recipe
        rows = run.rows if final else run.fit_rows
        ranker = linear_ranker(*self._moments, self._labels.shape[1], recipe.unit_features)
        model = RankerTraining(ranker, self._loss, weight_decay, run.seed)
        watch = functools.cache(lambda: run.tagger(Scorer(ranker, "exp")))
        self._descend(phase, model, rows, watch if final else None)
        return ranker

    def fit_folds(self, weight_decay: float, threshold: float) -> ScoresOf:
        """Scores of the training rows as new images get them: a ranker's own are too good to learn from."""
        outputs = self._recipe.decision_folds * self._labels.shape[1]
        rankers = linear_ranker(*self._moments, outputs, self._recipe.unit_features)
        model = FoldTraining(rankers, self._loss, weight_decay, self._run.seed)
        self._descend("trial-folds", model, self._run.fit_rows)
        _lower(rankers, threshold)
        return functools.partial(out_of_fold_scores, rankers)

    def _descend(
        self, phase: str, model: RankerTraining, rows: np.ndarray, watch: Callable[[], Tagger] | None = None
    ) -> None:
        steps = self._recipe.epochs * -(-len(rows) // self._batch_size)
        rate = keras.optimizers.schedules.CosineDecay(self._recipe.learning_rate, steps)
        model.compile(keras.optimizers.Adam(rate))
        self._fit(phase, model, rows, steps=steps, watch=watch)

    def validation_blocks(self, ranker: keras.Sequential) -> decisions.Blocks:
        for rows, features in self._dataset.blocks(self._run.validation_rows):
            yield features, ranker(features).numpy(), self._labels[rows]

    def validation_rankings(self, ranker: keras.Sequential) -> Rankings:
        return Rankings.of((scores, labels) for _, scores, labels in self.validation_blocks(ranker))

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

    def fit_decision(
        self, decision: decisions.LearnedDecision, scores_of: ScoresOf, ranker: keras.Sequential
    ) -> int:
        """Stops early on `ranker`'s scores of the validation rows, and returns the best number of epochs."""

        def validation_loss() -> float:
            losses = [
                decision.loss(features, scores, labels.toarray())
                for features, scores, labels in self.validation_blocks(ranker)
            ]
            return float(np.concatenate(losses).mean())

        model = self._compiled(decision, scores_of)
        stopping = EarlyStopping(validation_loss, self._recipe.decision_patience)
        phase, epochs = f"trial-{decision.name}", self._recipe.decision_epochs
        return self._fit(phase, model, self._run.fit_rows, epochs=epochs, early_stopping=stopping).best_epoch

    def refit_decision(self, decision: decisions.LearnedDecision, scores_of: ScoresOf, epochs: int) -> None:
        self._fit(decision.name, self._compiled(decision, scores_of), self._run.rows, epochs=epochs)

    def _compiled(self, decision: decisions.LearnedDecision, scores_of: ScoresOf) -> DecisionTraining:
        model = DecisionTraining(decision, scores_of)
        model.compile(keras.optimizers.Adam(self._recipe.decision_learning_rate))
        return model

    def _targets(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        targets = {"labels": self._labels[rows].toarray()}
        if folds := self._recipe.decision_folds:
            targets["fold"] = np.eye(folds, dtype=np.float32)[self._fold_of[rows] % folds]
        return targets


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
