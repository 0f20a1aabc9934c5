"""Weighted semantic paths (section 3 of the paper), and their derivation from edges."""

import graphlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from d2ia_tf.errors import InputError
from d2ia_tf.limits import MAX_DEPTH, MAX_PATHS

LAYER_DECAY = 0.7
Pairs = tuple[tuple[int, int], ...]


class Kind(StrEnum):
    LEAF = "leaf"
    INNER = "inner"
    ROOT = "root"
    OUTSIDE = "outside"


@dataclass(frozen=True)
class SemanticPath:
    """Tags from a leaf to a root, each with its weight; or only synonyms, outside the hierarchy."""

    tags: tuple[int, ...]
    weights: tuple[float, ...]
    synonyms_only: bool = False


@dataclass(frozen=True)
class Hierarchy:
    """How tags relate, by index. Every field is kept, since the authors' do not all follow from the edges."""

    edges: Pairs  # (child, parent)
    synonyms: Pairs
    ancestors: tuple[tuple[int, ...], ...]
    descendants: tuple[tuple[int, ...], ...]
    kinds: tuple[Kind, ...]
    paths: tuple[SemanticPath, ...]
    weights: tuple[float, ...]

    def to_config(self) -> dict[str, Any]:
        paths = [[list(path.tags), list(path.weights), path.synonyms_only] for path in self.paths]
        nested = {name: [list(row) for row in getattr(self, name)] for name in _NESTED}
        return {**nested, "kinds": list(map(str, self.kinds)), "paths": paths, "weights": list(self.weights)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {name: tuple(map(tuple, config[name])) for name in _NESTED}
        return cls(
            **nested,
            kinds=tuple(map(Kind, config["kinds"])),
            paths=tuple(SemanticPath(tuple(t), tuple(w), flag) for t, w, flag in config["paths"]),
            weights=tuple(config["weights"]),
        )


_NESTED = ("edges", "synonyms", "ancestors", "descendants")


def incidence(rows: Sequence[Sequence[int]], columns: int) -> sparse.csr_array:
    """A sparse bool table whose row i is true at the indices `rows[i]`."""
    starts = np.cumsum([0, *map(len, rows)])
    indices = np.fromiter((index for row in rows for index in row), np.int32, starts[-1])
    table = sparse.csr_array((np.ones(len(indices), bool), indices, starts), shape=(len(rows), columns))
    table.sum_duplicates()
    return table


def synonym_nodes(count: int, synonyms: Sequence[tuple[int, int]]) -> list[int]:
    """Numbers the tags so that synonyms share a number."""
    pairs = incidence(synonyms, count)
    return csgraph.connected_components(pairs.T @ pairs, directed=False)[1].tolist()


def derive_hierarchy(tags: Sequence[str], edges: Pairs, synonyms: Pairs) -> Hierarchy:
    node_of = synonym_nodes(len(tags), synonyms)
    members: dict[int, list[int]] = {}
    for tag, node in enumerate(node_of):
        members.setdefault(node, []).append(tag)
    parents: dict[int, set[int]] = {node: set() for node in members}
    for child, parent in edges:
        parents[node_of[child]].add(node_of[parent])
    have_children = set().union(*parents.values())
    leaves = [node for node in members if parents[node] and node not in have_children]
    names = {node: "/".join(tags[tag] for tag in group) for node, group in members.items()}
    roots_first = _checked_order(parents, leaves, names)

    above: dict[int, set[int]] = {}
    for node in roots_first:
        above[node] = set().union(*(above[parent].union(members[parent]) for parent in parents[node]))
    ancestors = tuple(tuple(sorted(above[node])) for node in node_of)
    descendants: list[list[int]] = [[] for _ in tags]
    for tag, its_ancestors in enumerate(ancestors):
        for ancestor in its_ancestors:
            descendants[ancestor].append(tag)

    paths = []
    for chain in (chain for leaf in leaves for chain in _chains(leaf, parents)):
        layered = [(tag, layer) for layer, node in enumerate(chain) for tag in members[node]]
        weights = [LAYER_DECAY**layer / len(descendants[tag]) if layer else 1.0 for tag, layer in layered]
        paths.append(SemanticPath(tuple(tag for tag, _ in layered), tuple(weights)))
    kinds = {node: _kind(bool(parents[node]), node in have_children) for node in members}
    paths += [
        SemanticPath(tuple(group), (1.0,) * len(group), synonyms_only=True)
        for node, group in members.items()
        if kinds[node] is Kind.OUTSIDE and len(group) > 1
    ]
    summed = [0.0] * len(tags)
    for path in paths:
        for tag, weight in zip(path.tags, path.weights, strict=True):
            summed[tag] += weight
    return Hierarchy(
        edges=edges,
        synonyms=tuple((a, b) for group in members.values() for a in group for b in group if a < b),
        ancestors=ancestors,
        descendants=tuple(map(tuple, descendants)),
        kinds=tuple(kinds[node] for node in node_of),
        paths=tuple(paths),
        weights=tuple(weight or 1.0 for weight in summed),
    )


def _kind(has_parent: bool, has_child: bool) -> Kind:
    if has_parent:
        return Kind.INNER if has_child else Kind.LEAF
    return Kind.ROOT if has_child else Kind.OUTSIDE


def _checked_order(parents: dict[int, set[int]], leaves: list[int], names: dict[int, str]) -> list[int]:
    """Sorts roots first, and counts the paths before any is listed: they can multiply at every layer."""
    try:
        order = list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        cycle = " -> ".join(names[node] for node in reversed(error.args[1]))
        raise InputError(f"the hierarchy has a cycle: {cycle}") from error
    depth: dict[int, int] = {}
    count: dict[int, int] = {}
    for node in order:
        depth[node] = 1 + max((depth[parent] for parent in parents[node]), default=0)
        count[node] = sum(count[parent] for parent in parents[node]) or 1
        if depth[node] > MAX_DEPTH:
            raise InputError(f"the hierarchy is deeper than the limit of {MAX_DEPTH} at {names[node]!r}")
    if (total := sum(count[leaf] for leaf in leaves)) > MAX_PATHS:
        worst = max(leaves, key=count.__getitem__)
        raise InputError(
            f"the hierarchy has {total:,} paths and the limit is {MAX_PATHS:,}; "
            f"{names[worst]!r} alone starts {count[worst]:,}, so give its ancestors fewer parents"
        )
    return order


def _chains(node: int, parents: dict[int, set[int]]) -> Iterator[tuple[int, ...]]:
    if not parents[node]:
        yield (node,)
    for parent in sorted(parents[node]):
        for chain in _chains(parent, parents):
            yield (node, *chain)


def paired(groups: Sequence[Sequence[int]], count: int) -> sparse.csr_array:
    """Bool [count, count]: both are in one of the `groups`."""
    members = incidence(groups, count)
    return sparse.csr_array(members.T @ members)
