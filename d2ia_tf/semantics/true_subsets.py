"""S_DD-I: the distinct subsets of an image's own tags, drawn uniformly without listing them."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from d2ia_tf.errors import InputError
from d2ia_tf.limits import MAX_PATHS_PER_IMAGE
from d2ia_tf.semantics.hierarchy import synonym_nodes
from d2ia_tf.semantics.people import People
from d2ia_tf.semantics.vocabulary import Vocabulary

_MOST_STATES = 100_000


def true_path_ids(vocabulary: Vocabulary, labels: sparse.csr_array) -> sparse.csr_array:
    """Bool [images, paths], refused where one image would make every batch's tables huge."""
    path_ids = vocabulary.path_table.of(labels)
    counts = np.diff(path_ids.indptr)
    if counts.max(initial=0) > MAX_PATHS_PER_IMAGE:
        raise InputError(
            f"image {counts.argmax() + 1} has tags on {counts.max():,} paths; "
            f"the limit is {MAX_PATHS_PER_IMAGE}"
        )
    return path_ids


def draw_true_subsets(vocabulary: Vocabulary, labels: sparse.csr_array, most: int, seed: int) -> np.ndarray:
    """Up to `most` different subsets of two or more nodes per image, or else its single tags.

    Returns tag indices [images, most, longest], padded with -1.
    """
    generator = random.Random(seed)
    node_of = synonym_nodes(len(vocabulary), vocabulary.synonyms)
    conflicts = [set(row) for row in vocabulary.conflicts.tolil().rows]
    table = vocabulary.path_table
    on_path = [
        set(tags[weights > 0].tolist()) for tags, weights in zip(table.tags, table.weights, strict=True)
    ]
    path_ids = true_path_ids(vocabulary, labels)
    longest = np.diff(path_ids.indptr).max(initial=1)
    drawn = np.full((labels.shape[0], most, longest), -1, np.int16)
    for image, row in enumerate(drawn):
        tags = set(labels.indices[labels.indptr[image] : labels.indptr[image + 1]].tolist())
        paths = [
            on_path[r] & tags for r in path_ids.indices[path_ids.indptr[image] : path_ids.indptr[image + 1]]
        ]
        nodes, clashes = _clash_graph(paths, node_of, conflicts)
        chosen = [
            [generator.choice(nodes[node]) for node in subset]
            for subset in _Choices(clashes).draw(most, generator)
        ] or [[tag] for tag in generator.sample(sorted(tags), min(most, len(tags)))]
        for places, subset in zip(row, chosen, strict=False):
            places[: len(subset)] = subset
    return drawn


def with_peoples_subsets(
    vocabulary: Vocabulary, drawn: np.ndarray, people: Sequence[People], seed: int
) -> np.ndarray:
    """Puts each person's tags in place of an image's `drawn` subsets, unless all their tags were dropped."""
    generator, most = random.Random(seed), drawn.shape[1]
    index = {tag: position for position, tag in enumerate(vocabulary.tags)}
    longest = max((len(person) for said in people for person in said), default=0)
    subsets = np.pad(drawn, [(0, 0), (0, 0), (0, max(0, longest - drawn.shape[2]))], constant_values=-1)
    for row, said in zip(subsets, people, strict=True):
        known = [tags for person in said if (tags := [index[tag] for tag in person if tag in index])]
        if known:
            row[:] = -1
        for places, tags in zip(row, generator.sample(known, min(most, len(known))), strict=False):
            places[: len(tags)] = tags
    return subsets


def _clash_graph(
    paths: list[set[int]], node_of: list[int], conflicts: list[set[int]]
) -> tuple[list[list[int]], list[int]]:
    """An image's nodes, and for each a bit mask of the nodes that conflict or share a path with it."""
    tags = set().union(*paths)
    groups: dict[int, list[int]] = {}
    for tag in sorted(tags):
        groups.setdefault(node_of[tag], []).append(tag)
    nodes = list(groups.values())
    place = {tag: index for index, node in enumerate(nodes) for tag in node}
    clashes = [0] * len(nodes)
    for tag in tags:
        for other in (conflicts[tag] & tags).union(*(path for path in paths if tag in path)):
            clashes[place[tag]] |= 1 << place[other]
    return nodes, clashes


class _Split(NamedTuple):
    """The clash-free sets of some nodes: `first` times `second`, or, with a `node`, without or with it."""

    total: int
    node: int | None = None
    first: int = 0
    second: int = 0


class _Choices:
    """Numbers the clash-free sets of nodes, so that drawing a number draws a set."""

    def __init__(self, clashes: list[int]) -> None:
        self._clashes = clashes
        self._splits = {0: _Split(1)}

    def draw(self, most: int, generator: random.Random) -> list[list[int]]:
        everything = (1 << len(self._clashes)) - 1
        total = self._split(everything).total
        wanted = min(most, total - 1 - len(self._clashes))  # less the empty set and the single nodes
        tried: set[int] = set()
        subsets: list[list[int]] = []
        while len(subsets) < wanted:
            if (number := generator.randrange(total)) not in tried:
                tried.add(number)
                if len(subset := self._numbered(everything, number)) > 1:
                    subsets.append(subset)
        return subsets

    def _split(self, nodes: int) -> _Split:
        if nodes in self._splits:
            return self._splits[nodes]
        if len(self._splits) > _MOST_STATES:
            raise InputError("an image's tags are too entangled in the hierarchy; give them fewer parents")
        part = self._connected(nodes)
        if part != nodes:
            split = _Split(
                self._split(part).total * self._split(nodes ^ part).total, None, part, nodes ^ part
            )
        else:
            node = max(_members(nodes), key=lambda node: (self._clashes[node] & nodes).bit_count())
            without, beside = nodes ^ (1 << node), nodes & ~self._clashes[node]
            split = _Split(self._split(without).total + self._split(beside).total, node, without, beside)
        self._splits[nodes] = split
        return split

    def _connected(self, nodes: int) -> int:
        part, reached = 0, nodes & -nodes
        while reached != part:
            new, part = reached ^ part, reached
            for node in _members(new):
                reached |= self._clashes[node] & nodes
        return part

    def _numbered(self, nodes: int, number: int) -> list[int]:
        subset: list[int] = []
        while number:
            split = self._splits[nodes]
            first_total = self._splits[split.first].total
            if split.node is None:
                number, within = divmod(number, first_total)
                subset += self._numbered(split.first, within)
                nodes = split.second
            elif number < first_total:
                nodes = split.first
            else:
                subset.append(split.node)
                nodes, number = split.second, number - first_total
        return subset


def _members(nodes: int) -> Iterator[int]:
    while nodes:
        yield (nodes & -nodes).bit_length() - 1
        nodes &= nodes - 1
