"""The tags to learn, and the scores that they start from: their words', or another tagger's."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.data.readers.tag_files import Relations
from d2ia_tf.learning.scorer import LearnedScorer
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.models.word_hierarchy import alike_pairs, vocabulary_among
from d2ia_tf.models.word_selector import WordSubsets
from d2ia_tf.models.words import ALIKE, word_scorer
from d2ia_tf.semantics.names import TagSet, path_edges
from d2ia_tf.semantics.vocabulary import Vocabulary

NamePairs = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Prior:
    """`alike` are pairs of tags to keep out of one subset, and `hidden` are tags never to choose."""

    vocabulary: Vocabulary
    source: FeatureSource
    scorers: Sequence[Any]  # each gives `tag_count` logits
    columns: Sequence[int]  # each tag's, among those of the `scorers` side by side
    alike: NamePairs = ()
    hidden: Sequence[str] = ()

    @classmethod
    def from_words(cls, vocabulary: Vocabulary, source: FeatureSource, *, find_alike: bool = False) -> Self:
        scorer = word_scorer(vocabulary.tags, source)
        alike = alike_pairs(scorer.directions.numpy().T, ALIKE) if find_alike else []
        return cls(vocabulary, source, [scorer], range(len(vocabulary)), _named(vocabulary, alike))

    @classmethod
    def from_tagger(cls, tagger: Tagger, source: FeatureSource, *, unlearned: bool) -> Self:
        """With `unlearned`, a learned tagger gives its own start. Taggers of other kinds give their words."""
        vocabulary, scorer, selector = tagger.vocabulary, tagger.scorer, tagger.selector
        if not isinstance(selector, WordSubsets):
            return cls.from_words(vocabulary, source)
        alike, hidden = _named(vocabulary, selector.alike), [vocabulary.tags[tag] for tag in selector.hidden]
        if unlearned and isinstance(scorer, LearnedScorer):
            return cls(vocabulary, source, list(scorer.starts), scorer.columns.tolist(), alike, hidden)
        return cls(vocabulary, source, [scorer], range(len(vocabulary)), alike, hidden)

    def scorer(self, tags: np.ndarray | slice = slice(None)) -> LearnedScorer:
        return LearnedScorer(self.scorers, np.array(self.columns)[tags].tolist(), self.source.embedding_width)

    def with_own_tags(self, own: Sequence[str]) -> Self:
        """Adds a person's tags. A start's `dog` becomes their `Animals|Dog`, if that is their only `dog`."""
        old, theirs = self.vocabulary.tags, TagSet(own)
        name, taken = {}, set(theirs & old)
        for tag in old:
            meant = theirs.meant_by(tag)
            is_theirs = len(meant) == 1 and (tag in theirs or meant[0] not in taken)
            name[tag] = meant[0] if is_theirs else tag
            taken.add(name[tag])
        added = list(theirs - name.values())
        tags = [*name.values(), *added]

        # Where the person's tree speaks of a tag, it alone does, so that the two cannot form a cycle.
        tree = path_edges(tags)
        in_tree = set(itertools.chain(*path_edges(theirs)))

        def renamed(pairs: NamePairs) -> list[tuple[str, str]]:
            return [(name[first], name[second]) for first, second in pairs]

        relations = relations_of(self.vocabulary)
        parents, synonyms = renamed(relations.parents), renamed(relations.synonyms)
        kept_parents = [pair for pair in parents if pair[0] not in in_tree]
        kept_synonyms = [pair for pair in synonyms if in_tree.isdisjoint(pair)]
        dropped = {*parents, *synonyms} - {*kept_parents, *kept_synonyms, *tree}
        first_new = sum(scorer.tag_count for scorer in self.scorers)
        return replace(
            self,
            vocabulary=vocabulary_among(tags, Relations("", kept_parents + tree, kept_synonyms)),
            scorers=[*self.scorers, *([word_scorer(added, self.source)] if added else [])],
            columns=[*self.columns, *range(first_new, first_new + len(added))],
            alike=[*renamed(self.alike), *sorted(dropped)],
            hidden=[name[tag] for tag in self.hidden if name[tag] not in theirs],
        )


def relations_of(vocabulary: Vocabulary) -> Relations:
    return Relations("", _named(vocabulary, vocabulary.edges), _named(vocabulary, vocabulary.synonyms))


def part_of(vocabulary: Vocabulary, kept: np.ndarray) -> Vocabulary:
    if kept.all():
        return vocabulary
    return vocabulary_among(list(itertools.compress(vocabulary.tags, kept)), relations_of(vocabulary))


def conflicting_pairs(vocabulary: Vocabulary) -> NamePairs:
    return _named(vocabulary, zip(*sparse.triu(vocabulary.conflicts, k=1).nonzero(), strict=True))


def _named(vocabulary: Vocabulary, pairs: Iterable[Sequence[int]]) -> list[tuple[str, str]]:
    return [(vocabulary.tags[first], vocabulary.tags[second]) for first, second in pairs]
