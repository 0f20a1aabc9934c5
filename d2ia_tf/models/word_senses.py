"""Embeds tags so that the parent in a path such as `Birds|Crane` gives its word a sense."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.models.word_reference import embed_words
from d2ia_tf.semantics.names import is_path, leaf_of, names_in

# From `python -m scripts.score_senses`. A stronger pull blurs the many words that have only one sense.
_PULL, _CONTRAST = 0.35, 1.5


def embed_tags(source: FeatureSource, tags: Sequence[str], others: Iterable[str] = ()) -> np.ndarray:
    """[tags, width]. A path's word moves toward the phrase `word (parent)`.

    A word that has several parents, among the `tags` and the `others`, also moves away from its other senses.
    """
    embeddings = embed_words(source, [leaf_of(tag) for tag in tags])
    senses: dict[str, set[str]] = defaultdict(set)
    for path in filter(is_path, [*tags, *others]):
        senses[leaf_of(path).lower()].add(_phrase(path))
    paths = {row: tag for row, tag in enumerate(tags) if is_path(tag)}
    words = sorted({leaf_of(tag).lower() for tag in paths.values()})
    texts = [*words, *(phrase for word in words for phrase in sorted(senses[word]))]
    embedded = dict(zip(texts, source.embed_texts(texts), strict=True)) if texts else {}
    centres = {word: np.mean([embedded[each] for each in sorted(senses[word])], axis=0) for word in words}
    for row, tag in paths.items():
        word, sense = leaf_of(tag).lower(), embedded[_phrase(tag)]
        embeddings[row] += _PULL * (sense - embedded[word]) + _CONTRAST * (sense - centres[word])
    return embeddings


def _phrase(path: str) -> str:
    *_, parent, word = names_in(path)
    return f"{word} ({parent})".lower()
