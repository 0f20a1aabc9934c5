"""`learn` as a method, so that `reproduce` compares it with the rest."""

import dataclasses
import itertools
from dataclasses import dataclass

import numpy as np

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError
from d2ia_tf.learning.labels import Labels
from d2ia_tf.learning.prior import Prior
from d2ia_tf.learning.report import LEFT_OUT
from d2ia_tf.learning.training import gather, train
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.registry import register_method
from d2ia_tf.research.training.inputs import inputs_for
from d2ia_tf.research.training.recipe import Recipe
from d2ia_tf.research.training.run import Run

_ROWS_PER_READ = 64  # a photo's regions are a quarter of a megabyte
_NEVER = -30.0  # a logit


@dataclass(frozen=True)
class LearnRecipe(Recipe):
    photos: int = 0  # learn from this many training photos, drawn by the seed; 0 stands for all


def train_learn(run: Run) -> Tagger:
    """The tagger keeps all the data set's tags, and those that it leaves out score 0."""
    dataset, rows = run.dataset, run.rows
    if not dataset.has_photos():
        raise InputError(
            f"learn needs the photos of {dataset.name}, and they are not in "
            f"{dataset.photo_folder or 'any known folder'}; make the data set with `d2ia prepare --images`"
        )
    if run.recipe.photos:
        rows = np.sort(np.random.RandomState(run.seed).permutation(rows)[: run.recipe.photos])
    source = _own_regions(dataset) or FeatureSource.of_regions()
    start, inputs = Prior.from_words(dataset.vocabulary, source), inputs_for(source, dataset)
    blocks = np.split(rows, range(_ROWS_PER_READ, len(rows), _ROWS_PER_READ))
    evidence = gather(start, itertools.chain.from_iterable(map(inputs.read, blocks)))
    shared = np.bincount(dataset.groups) > 1
    groups = [str(group) if shared[group] else "" for group in dataset.groups[rows]]
    result = train(start, evidence, Labels.of_keywords(dataset.vocabulary, dataset.labels[rows]), groups)
    result.weights.slope[:, ~result.kept], result.weights.bias[:, ~result.kept] = 0, _NEVER
    run.chosen["left_out"] = result.report.named(LEFT_OUT)
    return run.tagger(*result.parts(start), feature_source=source)


def _own_regions(dataset: Dataset) -> FeatureSource | None:
    """Every region of the backbone that made the data set's features, if that can read words."""
    if (source := dataset.feature_source) is None or (regions := source.load_backbone().regions) == 1:
        return None
    return dataclasses.replace(source, mean=None, components=None, regions=regions)


def _suits(dataset: Dataset) -> bool:
    return dataset.has_photos() and _own_regions(dataset) is not None


register_method("learn", train_learn, LearnRecipe(), suits=_suits)
