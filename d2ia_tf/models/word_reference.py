"""Words as directions to compare photos with, judged against a fixed list of other words."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.runtime.shipped import checkpoints_folder
from d2ia_tf.semantics.vectors import unit_rows

# The bare word suits other languages, the second prompt a photo's subject, and the third its small things.
_PROMPTS = ("{}", "a photo of a {}.", "there is a {} in the scene.")
_AXES = 128
Translations = Sequence[Sequence[str]]  # the same words in each language, English first


def embed_words(source: FeatureSource, words: Sequence[str]) -> np.ndarray:
    """The mean over the prompts, [words, width]."""
    embeddings = source.embed_texts([prompt.format(word) for word in words for prompt in _PROMPTS])
    return embeddings.reshape(len(words), len(_PROMPTS), -1).mean(axis=1)


@dataclass(frozen=True)
class Reference:
    """A region `r` has cosines with the list's words whose deviation is about `|r @ spread|`."""

    mean: np.ndarray  # [width]
    spread: np.ndarray  # [width, axes]
    languages: np.ndarray  # [axes, width], orthonormal: they tell a word's language, not its meaning
    usage: np.ndarray | None = None  # [width, width]: from a word to the photos that people use it for

    @classmethod
    def of(cls, embeddings: np.ndarray, language_offsets: np.ndarray | None = None) -> "Reference":
        mean, languages = embeddings.mean(axis=0), embeddings[:0]
        if language_offsets is not None:
            languages = np.linalg.svd(language_offsets, full_matrices=False)[2]
        _, lengths, axes = np.linalg.svd(_without(languages, embeddings - mean), full_matrices=False)
        spread = axes[:_AXES].T * lengths[:_AXES] / np.sqrt(len(embeddings))
        return cls(mean, spread.astype(np.float16), languages)

    @classmethod
    def of_words(cls, source: FeatureSource, words: Sequence[str], translations: Translations) -> "Reference":
        english, *others = (embed_words(source, row).mean(axis=0) for row in translations)
        return cls.of(embed_words(source, words), np.array(others) - english)

    @classmethod
    def for_source(cls, source: FeatureSource) -> "Reference":
        """Shipped for the default backbone, and computed for any other, which then has no `usage`."""
        with np.load(checkpoints_folder() / "reference.npz") as file:
            shipped = dict(file)
        if shipped["checksum"] == source.checksum:
            return cls(**{field.name: shipped[field.name] for field in fields(cls)})
        return cls.of_words(source, shipped["words"].tolist(), shipped["translations"].tolist())

    def save(
        self, path: Path, source: FeatureSource, words: Sequence[str], translations: Translations
    ) -> None:
        np.savez_compressed(
            path, checksum=source.checksum, words=words, translations=translations, **asdict(self)
        )

    def directions(self, embeddings: np.ndarray) -> np.ndarray:
        """Unit rows without what all words share. Their products say how alike two words are."""
        directions = _without(self.languages, embeddings - self.mean)
        if self.usage is not None:
            directions = unit_rows(directions + unit_rows(directions @ self.usage))
        return directions.astype(np.float32)


def _without(axes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return unit_rows(rows - rows @ axes.T @ axes)
