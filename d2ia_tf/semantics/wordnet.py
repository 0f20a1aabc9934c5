"""Proposes parents and synonyms among a collection's own tags, from WordNet."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from nltk.corpus.reader.wordnet import Synset

from d2ia_tf.semantics.names import names_in
from d2ia_tf.semantics.senses import (
    Meaning,
    WordNet,
    ancestors,
    choose_meanings,
    general_kinds,
    load_wordnet,
    wholes,
    word_of,
)

_COMPANIONS = 15
# A parent may be meant in a sense other than its likeliest: "cat" is above both "kitten" and "tiger".
_PARENT_SENSE_SHARE = 0.5
# A rarer sense, or a whole above its part, counts where it is tagged on this share of the child's images.
_MOSTLY = 0.5


@dataclass(frozen=True)
class Sense:
    """WordNet's name for a sense, such as tiger.n.02, and its definition. Both are empty if there is none."""

    name: str
    gloss: str


@dataclass(frozen=True)
class Proposal:
    """`senses` has every tag, `edges` are (child, parent), and `synonyms` are (tag, commonest synonym)."""

    senses: dict[str, Sense]
    edges: tuple[tuple[str, str], ...]
    synonyms: tuple[tuple[str, str], ...]


def propose_hierarchy(image_tags: Sequence[Sequence[str]]) -> Proposal:
    """The result has no cycle, even with synonyms merged, and no edge that others imply."""
    wordnet = load_wordnet()
    usage = _Usage(image_tags)
    meanings = choose_meanings(wordnet, {tag: usage.companions(tag) for tag in usage.tags})
    leaders = _synonym_leaders(meanings, usage)
    links = sorted(_links(wordnet, meanings, usage), key=lambda link: (-link[0], link[1:]))
    edges = _without_cycles_or_shortcuts(
        [
            (leaders[child], leaders[parent])
            for _, child, parent in links
            if _may_relate(meanings, child, parent)
        ]
    )
    return Proposal(
        senses={tag: _describe(meaning) for tag, meaning in meanings.items()},
        edges=edges,
        synonyms=tuple(sorted((tag, leader) for tag, leader in leaders.items() if tag != leader)),
    )


def _describe(meaning: Meaning) -> Sense:
    if meaning.best is None or meaning.is_doubtful:
        return Sense("", "")
    kind_of = f"a kind of {meaning.head}: " if meaning.head else ""
    return Sense(meaning.best.name(), kind_of + meaning.best.definition())


class _Usage:
    """How often the tags are used, alone and in pairs."""

    def __init__(self, image_tags: Sequence[Sequence[str]]) -> None:
        self.tags = sorted({tag for tags in image_tags for tag in tags if tag.strip()})
        self._column = {tag: column for column, tag in enumerate(self.tags)}
        columns = [self._column[tag] for tags in image_tags for tag in set(tags) if tag.strip()]
        rows = [row for row, tags in enumerate(image_tags) for tag in set(tags) if tag.strip()]
        shape = (len(image_tags), len(self.tags))
        labels = scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
        self._together = (labels.T @ labels).tocsr()
        self._together.sort_indices()
        self._counts = self._together.diagonal()

    def count(self, tag: str) -> float:
        return self._counts[self._column[tag]]

    def share(self, tag: str, other: str) -> float:
        """The share of `tag`'s images that also have `other`."""
        return self._together[self._column[tag], self._column[other]] / self.count(tag)

    def companions(self, tag: str) -> dict[str, float]:
        """The tags most often seen with `tag`, by the larger share that either has of the other's images."""
        column = self._column[tag]
        row = slice(*self._together.indptr[column : column + 2])
        others, together = self._together.indices[row], self._together.data[row]
        # The added 1 keeps a single shared image from counting as certainty.
        strength = (
            (others != column) * together / (np.minimum(self._counts[others], self._counts[column]) + 1)
        )
        strongest = np.argsort(-strength, kind="stable")[:_COMPANIONS]
        return {self.tags[others[rank]]: float(strength[rank]) for rank in strongest if strength[rank]}


def _synonym_leaders(meanings: Mapping[str, Meaning], usage: _Usage) -> dict[str, str]:
    """Maps each tag to the commonest tag of the same sense, which may be itself."""
    leaders: dict[str, str] = {}
    first: dict[object, str] = {}
    for tag in sorted(meanings, key=lambda tag: -usage.count(tag)):
        meaning = meanings[tag]
        modifiers = word_of(tag).replace(meaning.head, "*") if meaning.head else ""
        # Keywords that the person put in two places of their tree are two things.
        kind = (modifiers, *_branch(tag))
        # A singular and its plural have the same candidates, and are one tag whichever sense each was given.
        keys = [(kind, frozenset(meaning.senses)), (kind, meaning.best)] if meaning.senses else []
        leaders[tag] = next((first[key] for key in keys if key in first), tag)
        for key in keys:
            first.setdefault(key, leaders[tag])
    return leaders


def _links(
    wordnet: WordNet, meanings: Mapping[str, Meaning], usage: _Usage
) -> Iterator[tuple[float, str, str]]:
    """Yields (confidence, child, parent) for every tag that names something above another tag's sense."""
    named: dict[Synset, dict[str, float]] = defaultdict(dict)
    for tag, meaning in meanings.items():
        if meaning.best is not None and not meaning.head:
            for sense, share in meaning.senses.items():
                named[sense][tag] = share / meaning.senses[meaning.best]
    for child, meaning in meanings.items():
        if meaning.best is None:
            continue
        uppers = ancestors(meaning.best)
        kinds = {kind for upper in uppers for kind in general_kinds(wordnet, upper)}
        for upper in {*uppers, *(upper for kind in kinds for upper in ancestors(kind))}:
            for parent, share in named[upper].items():
                likely = share >= _PARENT_SENSE_SHARE or usage.share(child, parent) >= _MOSTLY
                if (upper != meaning.best or meaning.head) and likely:
                    yield share, child, parent
        for whole in wholes(meaning.best):
            for parent, share in named[whole].items():
                if share == 1 and usage.share(child, parent) >= _MOSTLY:
                    yield 0.0, child, parent


def _may_relate(meanings: Mapping[str, Meaning], tag: str, other: str) -> bool:
    """A doubtful sense counts only beside its siblings: `Nature|Oak` under `Nature|Tree`."""
    is_sure = not meanings[tag].is_doubtful and not meanings[other].is_doubtful
    return is_sure or _branch(tag) == _branch(other)


def _branch(tag: str) -> list[str]:
    return names_in(tag)[:-1]


def _without_cycles_or_shortcuts(links: Sequence[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Takes the links in order, so that of those in a cycle the last is dropped."""
    parents: dict[str, set[str]] = defaultdict(set)

    def above(tag: str) -> set[str]:
        found: set[str] = set()
        layer = parents[tag]
        while layer:
            found |= layer
            layer = {parent for lower in layer for parent in parents[lower]} - found
        return found

    for child, parent in links:
        if child != parent and child not in above(parent):
            parents[child].add(parent)
    edges: list[tuple[str, str]] = []
    for child in sorted(parents):
        implied = {upper for parent in parents[child] for upper in above(parent)}
        edges += [(child, parent) for parent in sorted(parents[child] - implied)]
    return tuple(edges)
