"""The tags to learn, and the scores that they start from: their words', or another tagger's."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.data.readers.tag_files import Relations
from d2ia_tf.learning.scorer import LearnedScorer
from d2ia_tf.learning.selector import LearnedSubsets
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.models.word_hierarchy import alike_pairs, vocabulary_among
from d2ia_tf.models.word_selector import WordSubsets
from d2ia_tf.models.words import ALIKE, word_scorer
from d2ia_tf.semantics.names import TagSet
from d2ia_tf.semantics.vocabulary import Vocabulary

NamePairs = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Prior:
    vocabulary: Vocabulary
    source: FeatureSource
    scorers: Sequence[Scorer]  # each gives `tag_count` logits
    columns: Sequence[int]  # each tag's, among those of the `scorers` side by side
    alike: NamePairs = ()  # tags to keep out of one subset
    hidden: Sequence[str] = ()  # tags never to choose
    parents: Sequence[str] = ()  # as `LearnedSubsets` has them
    settings: dict[str, Any] | None = None  # those of a tagger's `WordSubsets`, which then goes on choosing
    added: Collection[str] = ()  # the person's tags that the tagger lacked

    @classmethod
    def from_words(
        cls,
        vocabulary: Vocabulary,
        source: FeatureSource,
        others: Iterable[str] = (),
        *,
        find_alike: bool = False,
    ) -> Self:
        """With the same `others`, a tag starts the same whichever of them the `vocabulary` leaves out."""
        scorer = word_scorer(vocabulary.tags, source, others)
        alike = alike_pairs(scorer.directions.numpy().T, ALIKE) if find_alike else []
        return cls(vocabulary, source, [scorer], range(len(vocabulary)), named(vocabulary, alike))

    @classmethod
    def from_tagger(cls, tagger: Tagger, source: FeatureSource, *, unlearned: bool) -> Self:
        """With `unlearned`, a learned tagger gives its own start. Taggers of other kinds give their words."""
        vocabulary, scorer, selector = tagger.vocabulary, tagger.scorer, tagger.selector
        if not isinstance(selector, WordSubsets):
            return cls.from_words(vocabulary, source)
        hidden = [vocabulary.tags[tag] for tag in selector.hidden]
        prior = cls(
            vocabulary, source, [scorer], range(len(vocabulary)), named(vocabulary, selector.alike), hidden
        )
        if isinstance(selector, LearnedSubsets):
            prior = replace(prior, parents=[vocabulary.tags[tag] for tag in selector.parents])
        else:
            names = set(selector.saved_arguments) - {"hidden", "alike"}
            prior = replace(prior, settings={name: getattr(selector, name) for name in names})
        if unlearned and isinstance(scorer, LearnedScorer):
            first = scorer.starts[0]  # The others are the person's words, which `with_own_tags` adds again.
            return replace(prior, scorers=[first], columns=scorer.columns.tolist()).only(
                scorer.columns < first.tag_count
            )
        return prior

    @property
    def is_of_words(self) -> bool:
        return self.settings is None and not any(isinstance(each, LearnedScorer) for each in self.scorers)

    def scorer(self) -> LearnedScorer:
        return LearnedScorer(self.scorers, list(self.columns), self.source.embedding_width)

    def only(self, kept: np.ndarray) -> Self:
        """The tags that are true in `kept`."""
        columns = list(itertools.compress(self.columns, kept))
        return replace(self, vocabulary=part_of(self.vocabulary, kept), columns=columns)

    def with_own_tags(self, own: TagSet, relations: Relations) -> Self:
        """Adds a person's tags. A `dog` becomes their `Animals|Dog`, if that is their only `dog`."""
        old = self.vocabulary.tags
        name, taken = {}, set(own & old)
        for tag in old:
            meant = own.meant_by(tag)
            is_theirs = len(meant) == 1 and (tag in own or meant[0] not in taken)
            name[tag] = meant[0] if is_theirs else tag
            taken.add(name[tag])
        added = list(own - name.values())

        def renamed(pairs: NamePairs) -> list[tuple[str, str]]:
            return [(name[one], name[other]) for one, other in pairs if one in name and other in name]

        # Where the person's tree speaks of a tag, it alone does, so that the two cannot form a cycle.
        tree = relations_of(vocabulary_among(list(own), relations)) if own else Relations("")
        in_tree = set(itertools.chain(*tree.parents, *tree.synonyms))
        before = relations_of(self.vocabulary)
        parents, synonyms = renamed(before.parents), renamed(before.synonyms)
        kept_parents = [pair for pair in parents if pair[0] not in in_tree]
        kept_synonyms = [pair for pair in synonyms if in_tree.isdisjoint(pair)]
        dropped = {*parents, *synonyms} - {*kept_parents, *kept_synonyms, *tree.parents}
        paths = [child for child, _ in relations.parents]
        first_new = sum(scorer.tag_count for scorer in self.scorers)
        return replace(
            self,
            vocabulary=vocabulary_among(
                [*name.values(), *added], tree | Relations("", kept_parents, kept_synonyms)
            ),
            scorers=[*self.scorers, *([word_scorer(added, self.source, paths)] if added else [])],
            columns=[*self.columns, *range(first_new, first_new + len(added))],
            alike=[*renamed(self.alike), *sorted(dropped)],
            hidden=[name[tag] for tag in self.hidden if tag in name and name[tag] not in own],
            parents=[name[tag] for tag in self.parents if tag in name],
            added=set(added),
        )


def relations_of(vocabulary: Vocabulary) -> Relations:
    return Relations("", named(vocabulary, vocabulary.edges), named(vocabulary, vocabulary.synonyms))


def part_of(vocabulary: Vocabulary, kept: np.ndarray) -> Vocabulary:
    if kept.all():
        return vocabulary
    return vocabulary_among(list(itertools.compress(vocabulary.tags, kept)), relations_of(vocabulary))


def conflicting_pairs(vocabulary: Vocabulary) -> NamePairs:
    return named(vocabulary, zip(*sparse.triu(vocabulary.conflicts, k=1).nonzero(), strict=True))


def named(vocabulary: Vocabulary, pairs: Iterable[Sequence[int]]) -> list[tuple[str, str]]:
    return [(vocabulary.tags[first], vocabulary.tags[second]) for first, second in pairs]
