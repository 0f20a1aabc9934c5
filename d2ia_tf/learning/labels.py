"""What is known of each tag on each photo."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from d2ia_tf.learning.examples import Example
from d2ia_tf.semantics.hierarchy import incidence
from d2ia_tf.semantics.metrics import without_ancestors
from d2ia_tf.semantics.names import TagSet, lineage
from d2ia_tf.semantics.vocabulary import Vocabulary


@dataclass(frozen=True)
class Targets:
    """What the fit aims at. All are bool."""

    applies: np.ndarray  # [photos, tags]: the person gave it, or a tag below it
    given: np.ndarray  # [photos, tags]: it applies, and no more specific tag does
    rejected: np.ndarray  # [photos, tags]
    described: np.ndarray  # [photos]: it has keywords
    in_use: np.ndarray  # [tags]: some photo has it among its keywords

    @property
    def known(self) -> np.ndarray:
        """[photos, tags]: it applies, was rejected, or is missing from the photo's keywords."""
        return self.applies | self.rejected | np.outer(self.described, self.in_use)


@dataclass(frozen=True)
class Labels:
    """The three fields of `Example`, as bool [photos, tags]. Ancestors are not added."""

    vocabulary: Vocabulary
    keywords: sparse.csr_array
    accepted: sparse.csr_array
    rejected: sparse.csr_array

    @classmethod
    def of(cls, examples: Sequence[Example], vocabulary: Vocabulary) -> Self:
        known, place = TagSet(vocabulary.tags), {tag: index for index, tag in enumerate(vocabulary.tags)}

        def table(tag_sets: Iterable[Iterable[str]]) -> sparse.csr_array:
            meant = ([known.meant_by(tag) for tag in tags] for tags in tag_sets)
            return incidence([[place[one[0]] for one in row if len(one) == 1] for row in meant], len(place))

        parts = ("keywords", "accepted", "rejected")
        return cls(vocabulary, *(table(getattr(example, part) for example in examples) for part in parts))

    @classmethod
    def of_keywords(cls, vocabulary: Vocabulary, keywords: sparse.csr_array) -> Self:
        nothing = sparse.csr_array(keywords.shape, dtype=bool)
        return cls(vocabulary, without_ancestors(vocabulary, keywords), nothing, nothing)

    def named(self) -> np.ndarray:
        """Bool [tags]: the person gave it to a photo, or it is in the path of one that they gave."""
        tags = self.vocabulary.tags
        given = np.flatnonzero((self.keywords + self.accepted).sum(axis=0))
        paths = TagSet(upper for tag in given for upper in lineage(tags[tag]))
        return np.array([tag in paths for tag in tags])

    def completed(self, kept: np.ndarray) -> sparse.csr_array:
        """Each photo's tags with their ancestors and synonyms, as far as they are `kept` (bool [tags])."""
        completed = self.vocabulary.complete(self.keywords + self.accepted).multiply(kept)
        completed = sparse.csr_array(completed, dtype=bool)
        completed.eliminate_zeros()
        return completed

    def targets(self, kept: np.ndarray) -> Targets:
        """A photo without a `kept` keyword counts as one without keywords. Every rejection counts."""
        applies, described = self.completed(kept), self.keywords @ kept
        in_use = kept & (self.vocabulary.complete(self.keywords[described]).sum(axis=0) > 0)
        true, given = applies.toarray(), without_ancestors(self.vocabulary, applies).toarray()
        return Targets(true, given, self.rejected.toarray() & ~true, described, in_use)
