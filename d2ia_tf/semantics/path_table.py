"""The paths of a tag set, for many images at once.

The table lists, once per vocabulary, every path that a tag set can have: a stored path, the tail of one, or
a tag by itself. Which of them an image has is then Boolean algebra, done here on bit sets that
hold 64 images in a word.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from d2ia_tf.semantics.bit_sets import BitSets, pack, set_bits
from d2ia_tf.semantics.hierarchy import Hierarchy, Kind, SemanticPath, incidence, synonym_nodes

Labels: TypeAlias = np.ndarray | sparse.csr_array
_WORDS_PER_STEP = 2**22


class PathTable:
    """`tags` and `weights` are [paths, longest], padded with weight 0 and sorted heaviest first."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        count = len(hierarchy.kinds)
        self._is_kind = {kind: np.array([k is kind for k in hierarchy.kinds])[:, None] for kind in Kind}
        self._bringer, paths = _list_paths(hierarchy)
        brought = len(paths)
        nodes = synonym_nodes(count, hierarchy.synonyms)
        lone: dict[int, list[int]] = defaultdict(list)
        for path_id, path in enumerate(paths):
            if len(path.tags) == 1:
                lone[nodes[path.tags[0]]].append(path_id)
        mergers = [path_ids for path_ids in lone.values() if len({paths[r].tags for r in path_ids}) > 1]
        self._mergers = incidence(mergers, brought)
        self._merged_into = self._mergers.T.tocsr()
        self._absorbed_by = incidence(_absorbers(paths), brought)
        self._descendants = incidence(hierarchy.descendants, count)
        brings = incidence([[tag] for tag in self._bringer], count).T
        self.covers = (brings @ incidence([path.tags for path in paths], count)).tocsr()
        """Bool [tag, a tag on one of the paths that it brings]."""
        self._covered_by = self.covers.T.tocsr()
        self.in_hierarchy = ~self._is_kind[Kind.OUTSIDE][:, 0]

        for path_ids in mergers:
            merged = tuple(sorted({paths[path_id].tags[0] for path_id in path_ids}))
            paths.append(SemanticPath(merged, (1.0,) * len(merged)))
        self.tags = np.zeros((len(paths), max(len(path.tags) for path in paths)), np.int32)
        self.weights = np.zeros(self.tags.shape)
        for path_id, path in enumerate(paths):
            order = np.argsort(np.negative(path.weights), kind="stable")
            self.tags[path_id, : len(order)] = np.take(path.tags, order)
            self.weights[path_id, : len(order)] = np.take(path.weights, order)
        widest = max(self._absorbed_by.nnz, self._covered_by.nnz, self._descendants.nnz, 8 * len(paths))
        self._step = 64 * max(1, _WORDS_PER_STEP // max(widest, 8 * count))
        self.count_alone = self.count(sparse.eye_array(count, dtype=bool, format="csr"))
        """How many paths each tag has when it is alone."""

    def steps(self, images: int) -> Iterator[slice]:
        """Splits the images so that memory does not grow with their number."""
        return (slice(start, min(start + self._step, images)) for start in range(0, images, self._step))

    def of_sets(self, has: Any, sets: Any = BitSets) -> Any:
        """The five steps of the authors' rule: from the images of each tag to the images of each path.

        `sets` has the operations of `BitSets`, for whatever kind of array `has` is.
        """

        def uncovered(kind: Kind, bringing: Any) -> Any:
            return sets.only(self._is_kind[kind], has & ~sets.any_of(self._covered_by, bringing))

        bringing = sets.only(self._is_kind[Kind.LEAF], has)
        inner = uncovered(Kind.INNER, bringing)
        bringing |= inner & ~sets.any_of(self._descendants, inner)
        bringing |= uncovered(Kind.ROOT, bringing)
        bringing |= sets.only(self._is_kind[Kind.OUTSIDE], has)
        brought = sets.rows(bringing, self._bringer)
        brought &= ~sets.any_of(self._absorbed_by, brought)
        if not self._mergers.nnz:
            return brought
        merged = sets.two_of(self._mergers, brought)
        return sets.stack([brought & ~sets.any_of(self._merged_into, merged), merged])

    def of(self, labels: Labels) -> sparse.csr_array:
        """Bool [images, paths]."""
        parts = [sparse.csr_array((0, len(self.tags)), dtype=bool)]
        for rows in self.steps(labels.shape[0]):
            path_ids, images = set_bits(self.of_sets(pack(labels[rows])))
            shape = (rows.stop - rows.start, len(self.tags))
            parts.append(sparse.csr_array((np.ones(len(images), bool), (images, path_ids)), shape=shape))
        return sparse.vstack(parts, format="csr")

    def count(self, labels: Labels) -> np.ndarray:
        return np.diff(self.of(labels).indptr)


def _list_paths(hierarchy: Hierarchy) -> tuple[np.ndarray, list[SemanticPath]]:
    """Every path that a tag can bring, with that tag, in the order of the rule."""
    holding: dict[int, list[SemanticPath]] = defaultdict(list)
    for path in hierarchy.paths:
        for tag in path.tags:
            holding[tag].append(path)

    def brought(tag: int, kind: Kind) -> list[SemanticPath]:
        alone = [SemanticPath((tag,), (1.0,))]
        if kind is Kind.LEAF:
            return holding[tag]
        if kind is Kind.INNER:
            return [_tail(path, path.tags.index(tag)) for path in holding[tag]]
        if kind is Kind.ROOT:
            return alone
        return [path for path in holding[tag] if path.synonyms_only] or alone

    listed: dict[tuple[int, frozenset[int]], SemanticPath] = {}
    for kind in Kind:
        for tag in (tag for tag, its_kind in enumerate(hierarchy.kinds) if its_kind is kind):
            for path in brought(tag, kind):
                listed.setdefault((tag, frozenset(path.tags)), path)
    return np.array([tag for tag, _ in listed]), list(listed.values())


def _tail(path: SemanticPath, start: int) -> SemanticPath:
    own = path.weights[start]
    return SemanticPath(path.tags[start:], tuple(weight / own for weight in path.weights[start:]))


def _absorbers(paths: Sequence[SemanticPath]) -> list[list[int]]:
    """For each path, the longer ones that hold all its tags and the earlier ones that equal it."""
    holding: dict[int, set[int]] = defaultdict(set)
    for index, path in enumerate(paths):
        for tag in path.tags:
            holding[tag].add(index)
    return [
        [
            other
            for other in set.intersection(*sorted((holding[tag] for tag in path.tags), key=len))
            if other < index or len(paths[other].tags) > len(path.tags)
        ]
        for index, path in enumerate(paths)
    ]
