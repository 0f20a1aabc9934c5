"""The half of a tagger that turns a scorer's qualities into subsets."""

import logging
import math
from typing import Any, Self, cast

import keras
import tensorflow as tf

from d2ia_tf.dpp.choosing import heaviest
from d2ia_tf.dpp.randomness import streams
from d2ia_tf.dpp.sampler import Sampler, candidate_count, tags_at
from d2ia_tf.limits import MAX_CANDIDATES
from d2ia_tf.models.protocols import NoisyTagScorer
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.semantics.vocabulary import Vocabulary

_SLOW_K = 10
_log = logging.getLogger(__name__)


class HasVocabulary:
    """Saves a Keras object's `vocabulary`, and the constructor's arguments in `saved_arguments`."""

    vocabulary: Vocabulary
    name: str
    saved_arguments: tuple[str, ...] = ()

    def get_config(self) -> dict[str, Any]:
        arguments = {name: getattr(self, name) for name in self.saved_arguments}
        saved = keras.saving.serialize_keras_object(arguments)
        return {"name": self.name, "vocabulary": self.vocabulary.to_config(), **saved}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        arguments = dict(config)
        vocabulary = Vocabulary.from_config(arguments.pop("vocabulary"))
        make: Any = cls
        return make(vocabulary=vocabulary, **keras.saving.deserialize_keras_object(arguments))


class Selector(HasVocabulary, keras.Layer):
    """Subclasses define `select`."""

    takes_diversity = False
    is_random = False
    never_nested = False  # no subset lies inside another

    def __init__(self, vocabulary: Vocabulary, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary = vocabulary
        self.built = True

    def select(
        self,
        scorer: Scorer,
        features: tf.Tensor,
        stream: tf.Tensor,
        k: int,
        count: int,
        diversity: float | None,
        banned: tf.Tensor | None = None,
    ) -> tf.Tensor:
        """Tags [images, count, k], best subset first, padded with -1, and none that bool `banned` marks.

        `stream` is each image's randomness, for a selector that `is_random`.
        """
        raise NotImplementedError

    def count_for(self, different: int) -> int:
        """How many subsets to ask for, to find `different` ones that are not the same."""
        return different


@keras.saving.register_keras_serializable(package="d2ia_tf")
class HeaviestDraws(Selector):
    """The papers' protocol: sample the k-DPP `draws` times, and rank the subsets by summed tag weight.

    For a scorer with noise, each of those is itself the heaviest of `draws_per_noise` under its own noise.
    Without `candidates`, the DPP is over the best k + `spare_candidates` tags.
    """

    is_random = True
    saved_arguments = ("candidates", "draws", "draws_per_noise", "spare_candidates")

    def __init__(
        self,
        vocabulary: Vocabulary,
        candidates: int | None = None,
        draws: int = 10,
        draws_per_noise: int = 10,
        spare_candidates: int = 3,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary, **kwargs)
        self.candidates, self.draws, self.draws_per_noise = candidates, draws, draws_per_noise
        self.spare_candidates = spare_candidates

    def select(
        self,
        scorer: Scorer,
        features: tf.Tensor,
        stream: tf.Tensor,
        k: int,
        count: int,
        diversity: float | None,
        banned: tf.Tensor | None = None,
    ) -> tf.Tensor:
        if k >= _SLOW_K:
            _log.info("Compiling the sampler for %d tags; this can take a minute.", k)
        draws = max(self.draws, count)
        weights = tf.constant(self.vocabulary.weights, tf.float32)
        if not scorer.noise_width:
            outputs = scorer(features) if banned is None else tf.where(banned, -math.inf, scorer(features))
            return heaviest(self._sample(scorer, outputs, stream, k, draws), weights, count)
        stream = streams(stream[:, None], tf.range(draws))
        outputs = cast(NoisyTagScorer, scorer).under_noises(features, stream)
        outputs = outputs if banned is None else tf.where(banned[:, None], -math.inf, outputs)
        flat = tf.reshape(outputs, [-1, len(self.vocabulary)])
        subsets = self._sample(scorer, flat, tf.reshape(stream, [-1]), k, self.draws_per_noise)
        return heaviest(tf.reshape(heaviest(subsets, weights, 1), [-1, draws, k]), weights, count)

    def count_for(self, different: int) -> int:
        return max(self.draws, different)

    def _sample(self, scorer: Scorer, outputs: tf.Tensor, stream: tf.Tensor, k: int, draws: int) -> tf.Tensor:
        wanted = (
            min(k + self.spare_candidates, MAX_CANDIDATES) if self.candidates is None else self.candidates
        )
        best, tags = tf.math.top_k(outputs, candidate_count(k, wanted, len(self.vocabulary)))
        places = Sampler.of(self.vocabulary).sample_places(scorer.log_quality(best), tags, stream, k, draws)
        return tags_at(places, tags)
