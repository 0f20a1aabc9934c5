"""What the selectors share that search for their subsets, and draw nothing."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import sparse

from d2ia_tf.dpp.sampler import tags_at
from d2ia_tf.models.selectors import Selector
from d2ia_tf.models.subset_search import EXCLUDED, Candidates, Rule, new_content, search_subsets
from d2ia_tf.semantics.hierarchy import Kind
from d2ia_tf.semantics.metrics import padded, without_ancestors
from d2ia_tf.semantics.vocabulary import Vocabulary

_RARELY = 0.05


class BestSubsets(Selector):
    """The distinct subset of best expected F1, then others that each bring a new tag.

    `hidden` are the indices of tags that are never chosen. Subclasses define `candidates`.
    """

    takes_diversity = True
    never_nested = True
    fewest_candidates = 16

    def __init__(
        self, vocabulary: Vocabulary, diversity: float, hidden: Iterable[int] = (), **kwargs: Any
    ) -> None:
        super().__init__(vocabulary, **kwargs)
        self.diversity = diversity
        self.hidden = tuple(map(int, hidden))

    @property
    def rule(self) -> Rule:
        return new_content

    def candidates(
        self, scorer: Any, features: tf.Tensor, size: int, banned: tf.Tensor | None
    ) -> tuple[tf.Tensor, Candidates]:
        """Each image's `size` most promising tags [images, size], and what is known of them."""
        raise NotImplementedError

    def select(
        self,
        scorer: Any,
        features: tf.Tensor,
        stream: tf.Tensor,
        k: int,
        count: int,
        diversity: float | None,
        banned: tf.Tensor | None = None,
    ) -> tf.Tensor:
        size = min(max(self.fewest_candidates, 3 * k, k + count), len(self.vocabulary))
        tags, candidates = self.candidates(scorer, features, size, banned)
        most = min(k, size)
        diversity = self.diversity if diversity is None else diversity
        chosen = search_subsets(candidates, self.rule, most, count, diversity)
        is_chosen, places = tf.math.top_k(tf.cast(chosen, tf.int32), most)
        subsets = tags_at(tf.where(is_chosen > 0, places, -1), tags)
        return tf.pad(subsets, [[0, 0], [0, 0], [0, k - most]], constant_values=-1)

    def best_tags(self, promise: tf.Tensor, size: int, banned: tf.Tensor | None) -> tuple[tf.Tensor, ...]:
        """The `size` tags of most `promise` [images, tags], and whether each may be chosen."""
        barred = tf.constant(np.isin(np.arange(len(self.vocabulary)), self.hidden))
        barred = barred if banned is None else barred | banned
        values, tags = tf.math.top_k(tf.where(barred, EXCLUDED, promise), size)
        return tags, values > EXCLUDED


def among(tags: tf.Tensor, relation: sparse.csr_array) -> tf.Tensor:
    """The rows and columns `tags` [images, candidates] of a bool [tags, tags], as zeros and ones."""
    # A short list for each tag, where a table of all pairs would grow with the tags squared.
    related = tf.gather(padded(relation), tags)
    return tf.cast(tf.reduce_any(related[:, :, None] == tags[:, None, :, None], axis=3), tf.float32)


def bare_roots(vocabulary: Vocabulary, labels: sparse.csr_array) -> list[int]:
    """The roots that only head other tags, as `places` does: completed `labels` rarely have them alone."""
    alone = without_ancestors(vocabulary, labels).sum(axis=0)
    rare = np.flatnonzero(alone <= _RARELY * labels.sum(axis=0))
    return [int(tag) for tag in rare if vocabulary.hierarchy.kinds[tag] is Kind.ROOT]
