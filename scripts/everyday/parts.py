"""`everyday` as parts that come from text alone, and the few constants that weigh them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.siglip.windows import window_masks
from d2ia_tf.models.word_hierarchy import alike_pairs
from d2ia_tf.models.word_reference import Reference
from d2ia_tf.models.word_scorer import NamingScorer
from d2ia_tf.models.word_selector import WordSubsets
from d2ia_tf.semantics.vocabulary import Vocabulary
from scripts.everyday.hierarchy import parents_of
from scripts.everyday.usage import Usage
from scripts.everyday.words import CHOICES, Words, coco_captions, listed

CONSTANTS_FILE = Path(__file__).with_name("constants.json")
_ALIKE = 0.8
Constants = Mapping[str, Any]


class Parts:
    def __init__(self, words: Words, described: list[list[str]], source: FeatureSource) -> None:
        self.words, self.source = words, source
        self.meanings = [CHOICES["meanings"].get(tag, tag) for tag in words.tags]
        embeddings = source.embed_texts(self.meanings)
        self.reference = Reference.of(embeddings)
        self.usage = usage = Usage.of(words, described, source)
        self.own = self.reference.directions(embeddings)
        self.directions = np.stack([self.own.T, usage.fitted_directions(self.own).T]).astype(np.float32)
        distances = np.linalg.norm(embeddings - self.reference.mean, axis=1)
        traits = np.stack(
            [usage.log_counts(), usage.log_repeats(), np.log(distances), usage.prominence(self.own)]
        )
        self.traits = ((traits - traits.mean(1, keepdims=True)) / traits.std(1, keepdims=True)).astype("f4")
        self.alike = alike_pairs(self.own, _ALIKE)
        self.vocabulary = Vocabulary.from_hierarchy(words.tags, parents_of(words))

    @classmethod
    def read(cls, sources: Path) -> "Parts":
        return cls(Words.read(sources), coco_captions(sources), FeatureSource.of_regions())

    def empty_scorer(self) -> NamingScorer:
        width, axes = self.reference.spread.shape
        return NamingScorer(len(self.own), width, axes, self.source.regions)

    def weights(self, constants: Constants) -> list[tf.Tensor]:
        """The scorer's, in its order. `fit` takes gradients through them."""
        return [
            tf.tensordot(constants["directions"], self.directions, 1),
            tf.cast(self.reference.spread, tf.float32),
            tf.tensordot(constants["bias"], self.traits, 1) + constants["shift"],
            tf.tensordot(constants["preference"], self.traits, 1),
            tf.nn.softmax(tf.tensordot(constants["attention"], _region_traits(), 1))[:, None],
            tf.convert_to_tensor(constants["slopes"]),
        ]

    def scorer(self, constants: Constants) -> NamingScorer:
        scorer, (directions, *others) = self.empty_scorer(), self.weights(constants)
        # Still float32, but the zeroed half of each number compresses away.
        scorer.set_weights([tf.cast(tf.cast(directions, tf.bfloat16), tf.float32), *others])
        return scorer

    def selector(self, constants: Constants) -> WordSubsets:
        return WordSubsets(
            self.vocabulary,
            hidden=map(self.words.tags.index, listed(CHOICES["headings"])),
            alike=self.alike,
            rewords=True,
            **constants["subsets"],
        )


def _region_traits(grid: int = 14) -> np.ndarray:
    """[3, regions]: the distance from the photo's centre, the log of the area, and how low it lies."""
    masks = window_masks(grid)
    places = (np.argwhere(np.ones((grid, grid))) + 0.5) / grid - 0.5
    centres = masks @ places / masks.sum(axis=1, keepdims=True)
    return np.stack([np.linalg.norm(centres, axis=1), np.log(masks.mean(axis=1)), centres[:, 0]]).astype("f4")
