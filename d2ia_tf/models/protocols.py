"""What a `Tagger` needs of its two halves. The Keras bases `Scorer` and `Selector` implement them."""

from typing import Protocol, runtime_checkable

import tensorflow as tf

from d2ia_tf.semantics.vocabulary import Vocabulary


class TagScorer(Protocol):
    """Turns features [images, features] into one number for each tag."""

    noise_width: int  # 0 unless it is a `NoisyTagScorer`

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        """Raw outputs [images, tags], usually logits."""

    def log_quality(self, outputs: tf.Tensor) -> tf.Tensor:
        """The DPP's log q. It never falls as an output rises, so the best outputs are the best qualities."""

    def probability(self, features: tf.Tensor) -> tf.Tensor:
        """The scores that users see: from 0 to 1, [images, tags]."""


@runtime_checkable
class NoisyTagScorer(TagScorer, Protocol):
    """A generator, whose outputs also depend on a noise vector."""

    def under_noises(self, features: tf.Tensor, stream: tf.Tensor) -> tf.Tensor:
        """Outputs [images, noises, tags], for random streams [images, noises]."""


@runtime_checkable
class ExpectingTagScorer(TagScorer, Protocol):
    """A scorer that also estimates the two terms from which its selector works out a subset's F1."""

    def expectations(self, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]: ...


class SubsetSelector(Protocol):
    """Turns a scorer's outputs into subsets of tags."""

    vocabulary: Vocabulary
    takes_diversity: bool
    is_random: bool  # it samples, and so needs `stream`
    never_nested: bool  # no subset lies inside another

    def select(
        self,
        scorer: TagScorer,
        features: tf.Tensor,
        stream: tf.Tensor | None,
        k: int,
        count: int,
        diversity: float | None,
        banned: tf.Tensor | None = None,
    ) -> tf.Tensor:
        """Tag indices [images, count, k], best subset first, padded with -1, and none that `banned` marks."""

    def count_for(self, different: int) -> int:
        """How many subsets to ask for, to find `different` ones that are not the same."""


class DecisionRule(Protocol):
    """A ranker's way to give one set of any size, in place of a selector's subsets."""

    def __call__(self, features: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        """Bool [images, tags], from the features and the scorer's raw outputs."""
