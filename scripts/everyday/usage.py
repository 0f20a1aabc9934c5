"""What the captions say of each word: how often people use it, and for what kind of photo."""

from dataclasses import dataclass

import numpy as np

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.semantics.vectors import unit_rows
from scripts.everyday.words import Words

_ADDED_USES = 12  # or a subject that COCO lacks, such as a reindeer, loses to its background
_SAME_THEME = 0.6  # a cosine between captions
_FLATTENING = 0.75
_NOISE = 5e-3
_UNSEEN = 5e-4
_MAP_RIDGE = 0.03
_USUAL_PROMINENCE = 0.35


@dataclass(frozen=True)
class Usage:
    """A described photo stands here as the embedding of its first caption."""

    photos: np.ndarray  # [photos, width], unit rows without what all captions share
    weights: np.ndarray  # [photos], which add up to 1
    shares: np.ndarray  # [photos, tags]: the share of a photo's captions that name the tag
    captions: np.ndarray  # [photos, 1]
    credit: np.ndarray  # [tags]

    @classmethod
    def of(cls, words: Words, described: list[list[str]], source: FeatureSource) -> "Usage":
        embeddings = source.embed_texts([" ".join(captions[0].split()) for captions in described])
        photos = unit_rows(embeddings - embeddings.mean(axis=0))
        # COCO collected some themes by the hundred. Unweighted, every lawn would suggest a frisbee.
        weights = (photos @ photos.T > _SAME_THEME).sum(axis=1) ** -_FLATTENING
        weights /= weights.sum()
        counts = np.array([[len(captions)] for captions in described])
        photos = unit_rows(embeddings - weights @ embeddings)
        return cls(photos, weights, words.shares(described), counts, words.credit())

    def log_counts(self) -> np.ndarray:
        uses = len(self.photos) * self.weights @ (self.shares * self.captions)
        return np.log(self.credit * uses + _ADDED_USES)

    def log_repeats(self) -> np.ndarray:
        """How likely a second person is to use a word that one has used: 0.9 for dog, 0.2 for shirt."""
        said = self.shares * self.captions
        repeats = (said * (said - 1) / (self.captions - 1)).sum(axis=0)
        return np.log((repeats + 2.5) / (said.sum(axis=0) + 10))

    def fitted_directions(self, directions: np.ndarray) -> np.ndarray:
        """A ridge regression from a photo's first caption to the words of all its captions.

        So a word learns what it is said of, and what only sounds like it. A word that no caption has keeps
        its own direction, less what it shares with common words.
        """
        weighted, targets = self.photos.T * self.weights, np.sqrt(self.shares) * self.credit
        covariance = weighted @ self.photos + _NOISE * np.eye(self.photos.shape[1])
        with_words = weighted @ (targets - self.weights @ targets) + _UNSEEN * directions.T
        return unit_rows(np.linalg.solve(covariance, with_words).T)

    def map_for_any_word(self, directions: np.ndarray) -> np.ndarray:
        """[width, width]: the linear map that comes nearest to `fitted_directions`."""
        products = directions.T @ directions + _MAP_RIDGE * np.eye(directions.shape[1])
        return np.linalg.solve(products, directions.T @ self.fitted_directions(directions))

    def prominence(self, directions: np.ndarray) -> np.ndarray:
        """A word's mean cosine with the photos that have it: high for a subject, low for a detail."""
        uses = len(self.photos) * self.shares.T * self.weights
        return (((uses @ self.photos) * directions).sum(axis=1) + 2 * _USUAL_PROMINENCE) / (
            uses.sum(axis=1) + 2
        )
