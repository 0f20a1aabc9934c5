"""Which of a user's words say the same: by their hierarchy, by WordNet, and by the words' embeddings."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from d2ia_tf.data.readers.tag_files import Relations
from d2ia_tf.errors import InputError
from d2ia_tf.limits import MAX_PATHS
from d2ia_tf.semantics.hierarchy import Kind
from d2ia_tf.semantics.names import SEPARATOR, is_under
from d2ia_tf.semantics.vocabulary import Vocabulary

_MOST_ALIKE = 8
_BLOCK = 512
_log = logging.getLogger(__name__)


def vocabulary_among(tags: Sequence[str], relations: Relations) -> Vocabulary:
    """Relations may name other words too: a tag stays under its grandparent where its parent is left out."""
    known = set(tags)
    same = _links([*relations.synonyms, *((second, first) for first, second in relations.synonyms)])
    above = _links(relations.parents)

    def group_of(name: str) -> set[str]:
        return _reached({name}, same)

    def parents_of(name: str) -> set[str]:
        return {upper for member in group_of(name) for parent in above[member] for upper in group_of(parent)}

    steps = {name: parents_of(name) for name in {*above, *same} - known if not group_of(name) & known}
    parents = [(tag, upper) for tag in tags for upper in _reached(parents_of(tag), steps) & known]
    synonyms = [(tag, other) for tag in tags for other in group_of(tag) & known if tag < other]
    try:
        return Vocabulary.from_hierarchy(tags, parents, synonyms)
    except InputError as error:
        raise InputError(f"{relations.source}: {error}" if relations.source else str(error)) from error


def vocabulary_from_wordnet(tags: Sequence[str]) -> Vocabulary:
    """Without a hierarchy where WordNet cannot be had."""
    from d2ia_tf.semantics.wordnet import propose_hierarchy  # Here, since NLTK takes a second to import.

    try:
        proposal = propose_hierarchy([[tag] for tag in tags])
    except InputError as error:
        _log.warning("Only their embeddings tell these words apart, as %s.", error)
        return Vocabulary.from_hierarchy(tags)
    try:
        return Vocabulary.from_hierarchy(tags, proposal.edges, proposal.synonyms)
    except InputError:
        _log.info("WordNet gives these words over %s paths, so each keeps one parent.", f"{MAX_PATHS:,}")
        return Vocabulary.from_hierarchy(tags, dict(proposal.edges).items(), proposal.synonyms)


def headings(vocabulary: Vocabulary) -> list[int]:
    """The roots that are the first name of other tags' paths, as `Places` is of `Places|Beach`."""
    tags, hierarchy = vocabulary.tags, vocabulary.hierarchy
    return [
        root
        for root, kind in enumerate(hierarchy.kinds)
        if kind is Kind.ROOT and SEPARATOR not in tags[root]
        if any(is_under(tags[lower], tags[root]) for lower in hierarchy.descendants[root])
    ]


def alike_pairs(directions: np.ndarray, lowest: float) -> list[tuple[int, int]]:
    """Each word with its few nearest, where their cosine is `lowest` or more."""

    def pairs() -> Iterator[tuple[int, int]]:
        for start in range(0, len(directions), _BLOCK):
            for word, cosines in enumerate(directions[start : start + _BLOCK] @ directions.T, start):
                near = np.flatnonzero(cosines >= lowest)
                for other in near[np.argsort(-cosines[near], kind="stable")[: _MOST_ALIKE + 1]].tolist():
                    yield min(word, other), max(word, other)

    return sorted({(first, second) for first, second in pairs() if first != second})


def _links(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    links = defaultdict(set)
    for start, end in pairs:
        links[start].add(end)
    return links


def _reached(starts: set[str], links: dict[str, set[str]]) -> set[str]:
    found, layer = set(starts), starts
    while layer := {end for start in layer for end in links.get(start, ())} - found:
        found |= layer
    return found
