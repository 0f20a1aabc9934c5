"""What the captions say of each word: how often people use it, and with which others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from d2ia_tf.semantics.vectors import unit_rows
from scripts.everyday.words import CHOICES, listed

_NOUN_SHARE = 0.05
_ADDED_USES = 12  # or a subject that COCO lacks, such as a reindeer, loses to its background
_NOISE = 2e-3
_UNSEEN = 2e-4


@dataclass(frozen=True)
class Usage:
    tags: Sequence[str]
    said: np.ndarray  # [photos, tags]: how many of a photo's captions name the tag
    captions: np.ndarray  # [photos, 1]

    @classmethod
    def of(cls, tags: Sequence[str], photos: list[list[set[str]]]) -> "Usage":
        column = {tag: index for index, tag in enumerate(tags)}
        said = np.zeros((len(photos), len(tags)), np.float32)
        for row, captions in enumerate(photos):
            np.add.at(said[row], [column[tag] for caption in captions for tag in caption], 1)
        return cls(tags, said, np.array([[len(captions)] for captions in photos], np.float32))

    def log_counts(self) -> np.ndarray:
        shares = np.where(np.isin(self.tags, listed(CHOICES["mostly_not_nouns"])), _NOUN_SHARE, 1)
        return np.log(shares * self.said.sum(axis=0) + _ADDED_USES)

    def log_repeats(self) -> np.ndarray:
        """How likely a second person is to use a word that one has used: 0.9 for dog, 0.2 for shirt."""
        repeats = (self.said * (self.said - 1) / (self.captions - 1)).sum(axis=0)
        return np.log((repeats + 2.5) / (self.said.sum(axis=0) + 10))

    def fitted_directions(self, directions: np.ndarray) -> np.ndarray:
        """A ridge regression to each word from made-up photos, each the sum of its captions' words.

        So a word learns which others come with it, and which only look like it. A word that no caption has
        keeps its own direction, less what it shares with common words.
        """
        photos = self._made_up_photos(directions)
        photos -= photos.mean(axis=0)
        covariance = photos.T @ photos / len(photos) + _NOISE * np.eye(photos.shape[1])
        with_words = photos.T @ (self.said / self.captions) / len(photos) + _UNSEEN * directions.T
        return unit_rows(np.linalg.solve(covariance, with_words).T)

    def prominence(self, directions: np.ndarray) -> np.ndarray:
        """A word's mean cosine with the made-up photos that have it: high for a subject, low for a detail."""
        shares = self.said / self.captions
        cosines = ((shares.T @ self._made_up_photos(directions)) * directions).sum(axis=1)
        return np.where(self.said.sum(axis=0) > 5, cosines / np.maximum(shares.sum(axis=0), 1e-3), 0.55)

    def _made_up_photos(self, directions: np.ndarray) -> np.ndarray:
        return unit_rows(np.sqrt(self.said / self.captions) @ directions).astype(np.float32)
