"""The tags that a model knows, how they relate and how alike they are."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from d2ia_tf.errors import InputError
from d2ia_tf.limits import MAX_TAGS
from d2ia_tf.semantics.hierarchy import Hierarchy, Pairs, derive_hierarchy, incidence, paired
from d2ia_tf.semantics.path_table import PathTable
from d2ia_tf.semantics.vectors import factor_of_vectors, narrowed, split_similarity


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    """Tags with their hierarchy and vectors. Build one with `from_hierarchy`.

    >>> vocabulary = Vocabulary.from_hierarchy(["cat", "animal", "sky"], parents=[("cat", "animal")])
    >>> vocabulary.decode(vocabulary.complete(vocabulary.encode([["cat"]])))
    [['cat', 'animal']]
    """

    tags: tuple[str, ...]
    hierarchy: Hierarchy
    vectors: np.ndarray  # [tags, width]: unit rows, or zeros for a tag that is like no other
    given_factor: np.ndarray | None = None  # where S came as a matrix, not from the vectors

    @classmethod
    def from_hierarchy(
        cls,
        tags: Sequence[str],
        parents: Iterable[tuple[str, str]] = (),
        synonyms: Iterable[tuple[str, str]] = (),
        vectors: np.ndarray | None = None,
    ) -> Self:
        """Derives the weighted paths from (child, parent) and synonym pairs. `vectors` is [tags, width]."""
        if not 1 <= len(tags) <= MAX_TAGS:
            raise InputError(f"a vocabulary holds 1 to {MAX_TAGS:,} tags, not {len(tags):,}")
        if twice := [tag for tag, count in Counter(tags).items() if count > 1]:
            raise InputError(f"the tag {twice[0]!r} is in the vocabulary twice")
        index = {tag: position for position, tag in enumerate(tags)}

        def indexed(pairs: Iterable[tuple[str, str]]) -> Pairs:
            return tuple(sorted({(_look_up(index, a), _look_up(index, b)) for a, b in pairs}))

        hierarchy = derive_hierarchy(tags, indexed(parents), indexed(synonyms))
        vocabulary = cls(tuple(map(str, tags)), hierarchy, np.zeros((len(tags), 1)))
        return vocabulary if vectors is None else vocabulary.with_vectors(vectors)

    def with_vectors(self, vectors: np.ndarray) -> Self:
        vectors = np.asarray(vectors, np.float64)
        if vectors.ndim != 2 or len(vectors) != len(self) or not np.isfinite(vectors).all():
            raise InputError(f"vectors must be finite and [{len(self)}, width]; got shape {vectors.shape}")
        return replace(self, vectors=narrowed(vectors), given_factor=None)

    def with_similarity(self, similarity: np.ndarray) -> Self:
        """Takes S as a positive semi-definite matrix with a unit diagonal."""
        similarity = np.asarray(similarity, np.float64)
        if similarity.shape != (len(self), len(self)):
            raise InputError(f"the similarity matrix is {similarity.shape} for {len(self)} tags")
        vectors, factor = split_similarity(similarity)
        return replace(self, vectors=vectors, given_factor=factor)

    def __len__(self) -> int:
        return len(self.tags)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self)} tags and {len(self.hierarchy.paths)} paths>"

    @property
    def edges(self) -> Pairs:
        return self.hierarchy.edges

    @property
    def synonyms(self) -> Pairs:
        return self.hierarchy.synonyms

    @property
    def ancestors(self) -> tuple[tuple[int, ...], ...]:
        return self.hierarchy.ancestors

    @cached_property
    def weights(self) -> np.ndarray:
        return np.array(self.hierarchy.weights)

    @cached_property
    def factor(self) -> np.ndarray:
        """Phi, [tags, rank]. S is Phi Phi^T, with a one on the diagonal where a row of Phi is zero."""
        return factor_of_vectors(self.vectors) if self.given_factor is None else self.given_factor

    def similarity(self, dtype: type = np.float64) -> np.ndarray:
        similarity = (self.factor @ self.factor.T).astype(dtype, copy=False)
        np.fill_diagonal(similarity, 1)
        return similarity

    @cached_property
    def ancestor_table(self) -> sparse.csr_array:
        """Bool [tag, its ancestor]."""
        return incidence(self.ancestors, len(self))

    @cached_property
    def implications(self) -> sparse.csr_array:
        """Bool [tag, itself, its synonym or its ancestor]."""
        return paired([*self.synonyms, *zip(range(len(self)))], len(self)) + self.ancestor_table

    @cached_property
    def conflicts(self) -> sparse.csr_array:
        """Bool [tags, tags]: one is the other, its ancestor or its synonym."""
        return self.implications + self.ancestor_table.T

    @cached_property
    def path_table(self) -> PathTable:
        return PathTable(self.hierarchy)

    @property
    def path_counts(self) -> np.ndarray:
        """How many paths each tag brings when it stands alone."""
        return self.path_table.count_alone

    @cached_property
    def top_scores(self) -> np.ndarray:
        """Each tag's largest weight on a path, which is the most that it can score there."""
        table, top = self.path_table, np.zeros(len(self))
        np.maximum.at(top, table.tags, table.weights)
        return top

    def encode(self, tag_sets: Iterable[Iterable[str]]) -> sparse.csr_array:
        """Names to sparse bool [images, tags]."""
        index = {tag: position for position, tag in enumerate(self.tags)}
        return incidence([[_look_up(index, tag) for tag in tags] for tags in tag_sets], len(self))

    def decode(self, labels: np.ndarray | sparse.csr_array) -> list[list[str]]:
        rows = sparse.csr_array(labels).tolil().rows
        return [[self.tags[tag] for tag in row] for row in rows]

    def complete(self, labels: sparse.csr_array) -> sparse.csr_array:
        """Adds each tag's ancestors and synonyms."""
        completed = sparse.csr_array(labels, dtype=bool) @ self.implications
        completed.sort_indices()
        return completed

    def to_config(self) -> dict[str, Any]:
        return {
            "tags": list(self.tags),
            "hierarchy": self.hierarchy.to_config(),
            "vectors": _packed(self.vectors),
            "factor": None if self.given_factor is None else _packed(self.given_factor),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        def unpacked(text: str) -> np.ndarray:
            return np.frombuffer(base64.b64decode(text), "<f8").reshape(len(config["tags"]), -1)

        factor = None if config["factor"] is None else unpacked(config["factor"])
        hierarchy = Hierarchy.from_config(config["hierarchy"])
        return cls(tuple(config["tags"]), hierarchy, unpacked(config["vectors"]), factor)


def _packed(array: np.ndarray) -> str:
    return base64.b64encode(array.astype("<f8").tobytes()).decode()


def _look_up(index: dict[str, int], tag: str) -> int:
    if tag not in index:
        raise InputError(f"unknown tag {tag!r}")
    return index[tag]
