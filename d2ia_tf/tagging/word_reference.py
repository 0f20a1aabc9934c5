"""Words as directions to compare photos with, judged against a fixed list of other words."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.semantics.vectors import unit_rows
from d2ia_tf.tagging.shipped import checkpoints_folder

# The sentence suits a photo's subject; the bare word suits its small things, and other languages.
_PROMPTS = ("{}", "a photo of a {}.")
_AXES = 128


def embed_words(source: FeatureSource, words: Sequence[str]) -> np.ndarray:
    """The mean over the prompts, [words, width]."""
    embeddings = source.embed_texts([prompt.format(word) for word in words for prompt in _PROMPTS])
    return embeddings.reshape(len(words), len(_PROMPTS), -1).mean(axis=1)


@dataclass(frozen=True)
class Reference:
    """A region `r` has cosines with the list whose mean is `r @ mean`, and deviation about `|r @ spread|`."""

    mean: np.ndarray  # [width]
    spread: np.ndarray  # [width, axes]

    @classmethod
    def of(cls, embeddings: np.ndarray) -> "Reference":
        mean = embeddings.mean(axis=0)
        _, lengths, axes = np.linalg.svd(unit_rows(embeddings - mean), full_matrices=False)
        spread = axes[:_AXES].T * lengths[:_AXES] / np.sqrt(len(embeddings))
        return cls(mean, spread.astype(np.float16))

    @classmethod
    def for_source(cls, source: FeatureSource) -> "Reference":
        """The list's statistics are shipped for the default backbone, and computed for any other."""
        with np.load(checkpoints_folder() / "reference.npz") as file:
            shipped = dict(file)
        if shipped["checksum"] == source.checksum:
            return cls(shipped["mean"], shipped["spread"])
        return cls.of(embed_words(source, shipped["words"].tolist()))

    def save(self, path: Path, source: FeatureSource, words: Sequence[str]) -> None:
        np.savez_compressed(path, checksum=source.checksum, words=words, mean=self.mean, spread=self.spread)

    def directions(self, embeddings: np.ndarray) -> np.ndarray:
        """Unit rows without what all words share. Their products say how alike two words are."""
        return unit_rows(embeddings - self.mean).astype(np.float32)
