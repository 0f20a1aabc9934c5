"""Builds a data set's vocabulary, labels and splits from tags, a hierarchy and word vectors."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from d2ia_tf.data.dataset import Dataset, seeded_splits
from d2ia_tf.data.readers.glove import read_tag_vectors
from d2ia_tf.data.readers.tag_files import Relations, TaggedImage
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.limits import MAX_TAGS
from d2ia_tf.semantics.hierarchy import incidence, synonym_nodes
from d2ia_tf.semantics.people import People
from d2ia_tf.semantics.true_subsets import true_path_ids
from d2ia_tf.semantics.vectors import borrow_missing, cooccurrence_vectors
from d2ia_tf.semantics.vocabulary import Vocabulary

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelling:
    """A data set without its features. It is built first, so that mistakes show before any slow work."""

    vocabulary: Vocabulary
    raw_labels: sparse.csr_array
    images: tuple[str, ...]
    splits: np.ndarray
    groups: np.ndarray
    people: tuple[People, ...] | None = None
    is_completed: bool = False  # the labels are the DIA authors', and stay exactly as they completed them

    def with_features(self, name: str, features: np.ndarray, skipped: Sequence[int] = ()) -> Dataset:
        rows = np.delete(np.arange(len(self.images)), list(skipped))
        dataset = Dataset.from_arrays(
            self.vocabulary,
            features[rows] if skipped else features,
            self.raw_labels[rows],
            self.splits[rows],
            [self.images[row] for row in rows],
            name,
        )
        if self.is_completed:
            dataset = replace(dataset, labels=self.raw_labels[rows], raw_labels=None)
        people = self.people and tuple(self.people[row] for row in rows)
        return replace(dataset, groups=self.groups[rows], people=people)


def label_images(
    table: Sequence[TaggedImage],
    relations: Relations,
    embeddings: PathLike | None = None,
    min_count: int = 0,
) -> Labelling:
    """`min_count` drops the tags that fewer training images have, or imply through the hierarchy."""
    numbers: dict[str | int, int] = {}
    groups = np.array([numbers.setdefault(row.group or i, len(numbers)) for i, row in enumerate(table)])
    splits = np.array([row.split for row in table]) if table[0].split else seeded_splits(groups)
    train = np.flatnonzero(splits == "train")

    tags = sorted(set().union(*(row.tags for row in table), *relations.parents))
    index = {tag: position for position, tag in enumerate(tags)}
    labels = incidence([[index[tag] for tag in row.tags] for row in table], len(tags))
    if min_count:
        tags, labels, relations = _without_rare(tags, labels, train, relations, min_count)
    if len(tags) > MAX_TAGS:
        raise InputError(f"there are {len(tags):,} tags, and the limit is {MAX_TAGS:,}; raise --min-count")
    vocabulary = _vocabulary(tags, relations)
    completed = vocabulary.complete(labels)
    true_path_ids(vocabulary, completed)

    if embeddings is None:
        vectors = cooccurrence_vectors(completed[train])
    else:
        vectors, missing = read_tag_vectors(embeddings, tags)
        vectors = borrow_missing(vectors, completed[train])
        if missing:
            _log.warning(
                "%s has no vector for these tags, so each gets the mean of its words, "
                "or else of the tags that it occurs with: %s",
                embeddings,
                ", ".join(missing),
            )
    images = tuple(row.image for row in table)
    people = tuple(row.people for row in table) if any(row.people for row in table) else None
    return Labelling(vocabulary.with_vectors(vectors), labels, images, splits, groups, people)


def _vocabulary(tags: Sequence[str], relations: Relations) -> Vocabulary:
    try:
        return Vocabulary.from_hierarchy(tags, relations.parents, relations.synonyms)
    except InputError as error:
        raise InputError(f"{relations.source}: {error}" if relations.source else str(error)) from error


def _without_rare(
    tags: list[str], labels: sparse.csr_array, train: np.ndarray, relations: Relations, min_count: int
) -> tuple[list[str], sparse.csr_array, Relations]:
    """Drops the rare tags. A tag counts for its ancestors too, so a kept tag keeps all of them."""
    index = {tag: position for position, tag in enumerate(tags)}
    nodes = np.array(synonym_nodes(len(tags), [(index[a], index[b]) for a, b in relations.synonyms]))
    same = incidence([[node] for node in nodes], len(tags))
    upward: list[list[int]] = [[] for _ in tags]
    for child, parent in relations.parents:
        upward[index[child]].append(index[parent])
    step = incidence(upward, len(tags)) + same @ same.T
    implied = labels
    while (wider := implied @ step).nnz > implied.nnz:
        implied = wider
    common = implied[train].sum(axis=0) >= min_count
    if not common.any():
        raise InputError(f"no tag is on {min_count} training images; lower --min-count")
    _log.info("Dropped %d tags that fewer than %d training images have.", (~common).sum(), min_count)
    # An image keeps what its dropped tags implied: a rare lynx is still a cat.
    rare = incidence([[] if kept else [tag] for tag, kept in enumerate(common)], len(tags))
    inherited = labels @ rare
    while (wider := inherited + inherited @ rare @ step).nnz > inherited.nnz:
        inherited = wider

    def kept(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        return [(a, b) for a, b in pairs if common[index[a]] and common[index[b]]]

    columns = np.flatnonzero(common)
    relations = Relations(relations.source, kept(relations.parents), kept(relations.synonyms))
    return [tags[column] for column in columns], (labels + inherited)[:, columns], relations
