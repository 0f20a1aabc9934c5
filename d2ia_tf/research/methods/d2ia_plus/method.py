"""`d2ia-plus`: learn each tag's expected path score, then search for the subsets of best expected F1."""

from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.models.best_subsets import bare_roots
from d2ia_tf.models.calibration import platt_scaling
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.d2ia_plus.expected_f1 import ExpectedF1
from d2ia_tf.research.methods.d2ia_plus.path_scorer import PathScorer, PathTargets, PathTraining
from d2ia_tf.research.methods.registry import register_method
from d2ia_tf.research.training.evaluation import predict
from d2ia_tf.research.training.fitting import EarlyStopping
from d2ia_tf.research.training.recipe import Recipe, retired, setting
from d2ia_tf.research.training.run import Run
from d2ia_tf.semantics.metrics import union_of

_STEPS_PER_EPOCH = 32
_BATCH_SIZES = (8, 512)
_CALIBRATION_IMAGES = 5000


@dataclass(frozen=True)
class PlusRecipe(Recipe):
    """docs/d2ia-plus.md says what each part is worth."""

    hidden_units: int = setting(1024, low=1, high=16384)
    input_dropout: float = setting(0.3, high=0.95)
    dropout: float = setting(0.5, high=0.95)
    learning_rate: float = 0.002
    weight_decay: float = 1.0  # decoupled; for epochs of 32 steps, and less for longer ones
    averaged_steps: int = setting(100, low=1)
    batch_size: int = 0  # 0 stands for a 32nd of the training images, from 8 to 512
    epochs: int = setting(100, low=1)  # at most
    patience: int = setting(4, low=1)
    diversity: float = setting(0.3, high=1)
    regroups: bool = retired(False, earlier=True)  # later subsets may repeat earlier ones' tags, and add none


def train_plus(run: Run) -> Tagger:
    """Finds the number of epochs and the calibration on the validation rows, then trains on all rows."""
    trainer = _Trainer(run)
    stopping = EarlyStopping(trainer.validation_error, run.recipe.patience)
    run.chosen["epochs"] = trainer.fit("early-stopping", run.fit_rows, run.recipe.epochs, stopping)
    trainer.calibrate()
    if not np.array_equal(run.rows, run.fit_rows):
        trainer.fit("d2ia-plus", run.rows, run.chosen["epochs"])
    return trainer.tagger()


class _Trainer:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._recipe: PlusRecipe = run.recipe
        self._targets = PathTargets(run.dataset.vocabulary, run.dataset.labels, run.rows)
        self._moments = run.dataset.moments(run.rows)
        self._averaged = self._new_scorer(run.rows)
        self._watched = self.tagger()

    def tagger(self) -> Tagger:
        run, recipe = self._run, self._recipe
        vocabulary = run.dataset.vocabulary
        hidden = () if recipe.regroups else bare_roots(vocabulary, run.dataset.labels[run.rows])
        selector = ExpectedF1(vocabulary, recipe.diversity, recipe.regroups, hidden)
        return run.tagger(self._averaged, selector)

    def fit(self, phase: str, rows: np.ndarray, epochs: int, stopping: EarlyStopping | None = None) -> int:
        """Leaves the result in the tagger's scorer, and returns the best epoch."""
        run, recipe = self._run, self._recipe
        rates = recipe.input_dropout, recipe.dropout
        self._model = PathTraining(self._new_scorer(rows), *rates, recipe.averaged_steps, run.seed)
        size = recipe.batch_size or int(np.clip(-(-len(rows) // _STEPS_PER_EPOCH), *_BATCH_SIZES))
        decay = recipe.weight_decay * min(1, _STEPS_PER_EPOCH * size / len(rows))
        self._model.compile(keras.optimizers.Adam(recipe.learning_rate, weight_decay=decay))
        progress = run.fit(
            phase,
            self._model,
            rows,
            batch_size=size,
            epochs=epochs,
            targets=self._targets,
            early_stopping=stopping,
            watch=self._current,
        )
        self._current()
        return progress.best_epoch

    def validation_error(self) -> float:
        """The squared error of the expected path scores, which follows F1 and is far less noisy."""
        scorer, total = self._current().scorer, 0.0
        for rows, features in self._run.dataset.blocks(self._run.validation_rows):
            targets = self._targets(rows)
            truth = scorer.scores_of(targets["labels"].astype(np.float32), targets["shares"])
            total += float(tf.reduce_sum(tf.square(scorer.expectations(features)[0] - truth)))
        return total / len(self._run.validation_rows)

    def calibrate(self) -> None:
        """Fits the scores to how often the tags that it shows for the validation rows apply."""
        dataset, rows = self._run.dataset, self._run.validation_rows[:_CALIBRATION_IMAGES]
        tags = len(dataset.vocabulary)
        shown = union_of(predict(self._watched, dataset, rows, min(3, tags)), tags).nonzero()
        logits = self._averaged(dataset.read(rows)).numpy()
        slope, shift = platt_scaling(logits[shown], dataset.labels[rows].toarray()[shown])
        self._averaged.slope.assign(slope)
        self._averaged.shift.assign(shift)

    def _current(self) -> Tagger:
        self._model.copy_average_to(self._averaged)
        return self._watched

    def _new_scorer(self, rows: np.ndarray) -> PathScorer:
        dataset, targets = self._run.dataset, self._targets
        scorer = PathScorer(len(dataset.vocabulary), targets.graded.tolist(), self._recipe.hidden_units)
        scorer.build((None, dataset.feature_count))
        scorer.scaling.set_moments(*self._moments)
        scorer.top_scores.assign(targets.top_scores)
        scorer.head.bias.assign(targets.base_rates(rows))
        return scorer


register_method("d2ia-plus", train_plus, PlusRecipe())
