"""What is known of each tag on each photo."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from d2ia_tf.learning.examples import Example
from d2ia_tf.semantics.hierarchy import incidence
from d2ia_tf.semantics.metrics import without_ancestors
from d2ia_tf.semantics.names import TagSet, tag_key
from d2ia_tf.semantics.vocabulary import Vocabulary


@dataclass(frozen=True)
class Labels:
    """Bool [photos, tags], as `Example` explains them. The first two are without ancestors."""

    vocabulary: Vocabulary
    keywords: sparse.csr_array
    accepted: sparse.csr_array
    rejected: sparse.csr_array

    @classmethod
    def of(cls, examples: Sequence[Example], vocabulary: Vocabulary) -> Self:
        known = TagSet(vocabulary.tags)
        place = {tag_key(tag): index for index, tag in enumerate(vocabulary.tags)}

        def table(tag_sets: Iterable[Iterable[str]]) -> sparse.csr_array:
            meant = ([known.meant_by(tag) for tag in tags] for tags in tag_sets)
            rows = [[place[tag_key(one[0])] for one in row if len(one) == 1] for row in meant]
            return incidence(rows, len(vocabulary))

        parts = ("keywords", "accepted", "rejected")
        return cls(vocabulary, *(table(getattr(example, part) for example in examples) for part in parts))

    @classmethod
    def of_keywords(cls, vocabulary: Vocabulary, keywords: sparse.csr_array) -> Self:
        nothing = sparse.csr_array(keywords.shape, dtype=bool)
        return cls(vocabulary, without_ancestors(vocabulary, keywords), nothing, nothing)

    @property
    def completed(self) -> sparse.csr_array:
        return self.vocabulary.complete(self.keywords + self.accepted)

    def truth(self, kept: np.ndarray) -> "Truth":
        """As if only the `kept` tags existed: a photo whose keywords are all left out counts against none."""
        applies = sparse.csr_array(self.completed.multiply(kept), dtype=bool)
        applies.eliminate_zeros()
        described = self.keywords @ kept
        in_use = kept & (self.vocabulary.complete(self.keywords[described]).sum(axis=0) > 0)
        known = (applies + self.rejected).toarray() & kept | np.outer(described, in_use)
        given = without_ancestors(self.vocabulary, applies)
        return Truth(applies.toarray(), given.toarray(), known, described, in_use)


@dataclass(frozen=True)
class Truth:
    applies: np.ndarray  # [photos, tags]
    given: np.ndarray  # [photos, tags]: it applies, and no more specific tag does
    known: np.ndarray  # [photos, tags]: elsewhere the two above say nothing
    described: np.ndarray  # [photos]: it has keywords
    in_use: np.ndarray  # [tags]: some photo has it among its keywords
