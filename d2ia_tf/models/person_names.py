"""Tells people's names from words for visible things, in any language, by their text embeddings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.models.word_reference import Reference, embed_words
from d2ia_tf.runtime.shipped import checkpoints_folder
from d2ia_tf.semantics.names import leaf_of, names_in

_RIDGE = 0.3
# What libraries call their branch of names. Its translations have a cosine of 0.6 or more with one of these.
_PEOPLE_BRANCHES = ("people", "family", "friends", "names", "children", "colleagues", "who")
_SAME_BRANCH = 0.55


def fit_classifier(source: FeatureSource, texts: Sequence[str], is_name: np.ndarray) -> np.ndarray:
    """Ridge regression onto 1 for a name and -1 for a word. Returns the weights, and then the bias."""
    centre = (embeddings := source.embed_texts(texts)).mean(axis=0)
    centred = embeddings - centre
    dual = np.linalg.solve(centred @ centred.T + 1 + _RIDGE * np.eye(len(texts)), 2.0 * is_name - 1)
    weights = centred.T @ dual
    return np.append(weights, dual.sum() - centre @ weights).astype(np.float32)


def save_classifier(path: Path, source: FeatureSource, texts: Sequence[str], is_name: np.ndarray) -> None:
    line = fit_classifier(source, texts, is_name)
    np.savez_compressed(path, checksum=source.checksum, texts=texts, is_name=is_name, line=line)


def reads_as_name(source: FeatureSource, tags: Sequence[str]) -> np.ndarray:
    """Bool [tags], for each one's last name. The classifier is shipped, or fitted for another backbone."""
    with np.load(checkpoints_folder() / "names.npz") as file:
        is_shipped = file["checksum"] == source.checksum
        line = file["line"] if is_shipped else fit_classifier(source, file["texts"].tolist(), file["is_name"])
    return source.embed_texts([leaf_of(tag) for tag in tags]) @ line[:-1] + line[-1] > 0


def in_people_branch(source: FeatureSource, tags: Sequence[str]) -> list[str]:
    """The tags whose parent is a word for people, as in `People|Anna` or `Familie|Oma`."""
    if not (parents := sorted({parent for tag in tags for parent in names_in(tag)[-2:-1]})):
        return []
    directions = Reference.for_source(source).directions(embed_words(source, [*_PEOPLE_BRANCHES, *parents]))
    usual, found = np.split(directions, [len(_PEOPLE_BRANCHES)])
    branches = {parent for parent, row in zip(parents, found, strict=True) if max(usual @ row) > _SAME_BRANCH}
    return [tag for tag in tags if not branches.isdisjoint(names_in(tag)[-2:-1])]


def filed_as_people(source: FeatureSource, tags: Sequence[str]) -> list[str]:
    """`People|Anna`, and not `People|Child`."""
    if not (filed := in_people_branch(source, tags)):
        return []
    return [tag for tag, is_name in zip(filed, reads_as_name(source, filed), strict=True) if is_name]
