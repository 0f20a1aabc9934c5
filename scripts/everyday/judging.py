"""The second stage of `everyday`: its kinds, rivals and clutter, around a tagger of its words."""

import functools
import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import tensorflow as tf

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.models.judging_scorer import JudgingScorer, Kinds
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.models.word_scorer import NamingScorer
from d2ia_tf.models.word_selector import WordSubsets
from d2ia_tf.semantics.vectors import unit_rows
from d2ia_tf.semantics.vocabulary import Vocabulary
from scripts.everyday.hierarchy import parents_of, senses_of
from scripts.everyday.kinds import Kind, read_clutter, read_kinds
from scripts.everyday.parts import CONSTANTS_FILE, Constants
from scripts.everyday.words import CHOICES, Words, listed

JUDGING_FILE = Path(__file__).with_name("judging.json")
_HEADINGS = ("sport", "landmark")  # roots of kinds.toml that are no tags
_OF_THE_WHOLE = ("sport", "landmark", "clutter", "photo")  # families that no word's place is asked about
_LANDMARK_BAR = 0.15  # On Corel5k's training photos, most wrong landmarks have a lower cosine than 0.16.
_NEAR = 4  # steps in WordNet


class Judging:
    def __init__(self, words: Words, scorer: NamingScorer, alike: Sequence[Sequence[int]]) -> None:
        self.words, self.word_scorer, self.alike = words, scorer, alike
        self.source, self.kinds = FeatureSource.of_regions(), read_kinds() + read_clutter()
        named = [kind for kind in self.kinds if _is_named(kind)]
        tags = list(dict.fromkeys([*words.tags, *(kind.name for kind in named)]))
        parents = dict(parents_of(words))
        parents |= {kind.name: kind.parent for kind in named if kind.parent not in ("", *_HEADINGS)}
        self.vocabulary = Vocabulary.from_hierarchy(tags, parents.items())
        self._parents, self._senses = parents, list(senses_of(words).values())

    @classmethod
    def of_shipped_words(cls, sources: Path) -> Self:
        """Takes the first stage as it is shipped, since building that embeds every caption."""
        shipped: Any = Tagger.load("everyday")
        return cls(Words.read(sources), shipped.scorer.words, shipped.selector.alike)

    def tagger(self, constants: Constants) -> Tagger:
        scorer, hidden = self.scorer(constants), map(self.words.tags.index, listed(CHOICES["headings"]))
        subsets = json.loads(CONSTANTS_FILE.read_bytes())["subsets"]
        selector = WordSubsets(self.vocabulary, hidden=hidden, alike=self.alike, rewords=True, **subsets)
        feature_count = self.source.regions * self.word_scorer.width
        return Tagger(scorer, selector, feature_count, None, self.source, {"method": "everyday"})

    def scorer(self, constants: Constants) -> JudgingScorer:
        kinds = self._tables(constants["least"], constants["judgement"]["whole_bar"])
        rivals = self._rivals(constants["rival_cosine"])
        scorer = JudgingScorer(
            self.word_scorer, len(self.vocabulary), vars(kinds), rivals, constants["judgement"]
        )
        descriptions = self.source.embed_texts([kind.prompt for kind in self.kinds]).T
        # Still float32, but the zeroed half of each number compresses away.
        scorer.descriptions.assign(tf.cast(tf.cast(descriptions, tf.bfloat16), tf.float32))
        scorer.offsets.assign(
            constants["caption_offset"] * np.isin(self.words.tags, listed(CHOICES["caption_words"]))
        )
        return scorer

    def _tables(self, least: Mapping[str, float], whole_bar: float) -> Kinds:
        kinds, column = self.kinds, {tag: index for index, tag in enumerate(self.vocabulary.tags)}
        place = {kind.name: index for index, kind in enumerate(kinds) if kind.name and not kind.is_hidden}
        ends = list(range(1, len(kinds) + 1))
        for index, kind in reversed(list(enumerate(kinds))):
            if kind.parent:
                ends[place[kind.parent]] = max(ends[place[kind.parent]], ends[index])

        def kind_of(word: str) -> int:
            if word in place:
                return -1 if kinds[place[word]].family in _OF_THE_WHOLE else place[word]
            return kind_of(self._parents[word]) if word in self._parents else -1

        families = list(dict.fromkeys(kind.family for kind in kinds))
        return Kinds(
            family=[families.index(kind.family) for kind in kinds],
            end=ends,
            tag=[column[kind.name] if _is_named(kind) else -1 for kind in kinds],
            least=[least.get(kind.family, 0.0) for kind in kinds],
            # Never a root: what it cannot name, such as an ape or a person, must not become `animal`.
            names_whole=[_is_named(kind) and bool(kind.parent) and kind.family != "person" for kind in kinds],
            strictness=[(_LANDMARK_BAR - whole_bar) * kind.name[:1].isupper() for kind in kinds],
            is_clutter=[kind.family == "clutter" for kind in kinds],
            of_word=list(map(kind_of, self.words.tags)),
        )

    @functools.cache  # noqa: B019 (one builder lives as long as its script)
    def _rivals(self, cosine: float) -> list[tuple[int, int]]:
        """Words that look alike to the model and lie near each other, where neither implies the other."""
        directions, ancestors = unit_rows(self.word_scorer.directions.numpy().T), self.vocabulary.ancestors

        def are_near(first: int, second: int) -> bool:
            if first in ancestors[second] or second in ancestors[first]:
                return False
            one, other = self._senses[first], self._senses[second]
            steps = one and other and one.shortest_path_distance(other)
            return not set(ancestors[first]).isdisjoint(ancestors[second]) or (
                steps is not None and steps <= _NEAR
            )

        pairs: Any = np.argwhere(np.triu(directions @ directions.T, 1) >= cosine).tolist()
        return list(itertools.compress(pairs, itertools.starmap(are_near, pairs)))


def _is_named(kind: Kind) -> bool:
    return bool(kind.name) and not kind.is_hidden and kind.name not in _HEADINGS
