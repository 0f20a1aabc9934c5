"""The half of a tagger that turns a scorer's qualities into subsets."""

import logging
import math
from typing import Any, Self, cast

import keras
import tensorflow as tf

from d2ia_tf.dpp.choosing import best_different, heaviest
from d2ia_tf.dpp.randomness import streams
from d2ia_tf.dpp.sampler import Sampler, candidate_count, tags_at
from d2ia_tf.errors import InputError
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
    saved_arguments: tuple[str, ...] = ("candidates", "draws", "draws_per_noise", "spare_candidates")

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
        if not scorer.noise_width:
            outputs = scorer(features) if banned is None else tf.where(banned, -math.inf, scorer(features))
            return self._best(features, self._sample(scorer, outputs, stream, k, draws), count)
        stream = streams(stream[:, None], tf.range(draws))
        outputs = cast(NoisyTagScorer, scorer).under_noises(features, stream)
        outputs = outputs if banned is None else tf.where(banned[:, None], -math.inf, outputs)
        flat = tf.reshape(outputs, [-1, len(self.vocabulary)])
        subsets = self._sample(scorer, flat, tf.reshape(stream, [-1]), k, self.draws_per_noise)
        if self.draws_per_noise > 1:
            subsets = self._best(tf.repeat(features, draws, axis=0), subsets, 1)
        return self._best(features, tf.reshape(subsets, [-1, draws, k]), count)

    def count_for(self, different: int) -> int:
        return max(self.draws, different)

    def candidates_for(self, k: int) -> int:
        """How many of the best tags the DPP is over."""
        most = min(k + self.spare_candidates, MAX_CANDIDATES)
        return candidate_count(k, most if self.candidates is None else self.candidates, len(self.vocabulary))

    def chosen_by(self, chooser: keras.Layer | None, feature_count: int, **changes: Any) -> "HeaviestDraws":
        """The same sampling but for `changes`, ranked by `chooser` or, without one, by weight."""
        settings = {name: getattr(self, name) for name in HeaviestDraws.saved_arguments} | changes
        if chooser is None:
            return HeaviestDraws(self.vocabulary, **settings)
        return ChosenDraws(self.vocabulary, chooser, feature_count, **settings)

    def _best(self, features: tf.Tensor, subsets: tf.Tensor, count: int) -> tf.Tensor:
        return heaviest(subsets, tf.constant(self.vocabulary.weights, tf.float32), count)

    def _sample(self, scorer: Scorer, outputs: tf.Tensor, stream: tf.Tensor, k: int, draws: int) -> tf.Tensor:
        best, tags = tf.math.top_k(outputs, self.candidates_for(k))
        places = Sampler.of(self.vocabulary).sample_places(scorer.log_quality(best), tags, stream, k, draws)
        return tags_at(places, tags)


@keras.saving.register_keras_serializable(package="d2ia_tf")
class ChosenDraws(HeaviestDraws):
    """The same draws, ranked by `chooser`: a Keras model from `(features, subsets)` to [images, subsets]."""

    saved_arguments = ("chooser", "feature_count", *HeaviestDraws.saved_arguments)

    def __init__(
        self, vocabulary: Vocabulary, chooser: keras.Layer, feature_count: int, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary, **kwargs)
        self.chooser, self.feature_count = chooser, feature_count
        # This also builds it, so that a file's weights have somewhere to go.
        shape = chooser((tf.zeros([1, feature_count]), tf.zeros([1, 2, 1], tf.int32))).shape
        if shape != (1, 2):
            raise InputError(f"a chooser must give [images, subsets]; for 1 and 2 it gave shape {shape}")

    def _best(self, features: tf.Tensor, subsets: tf.Tensor, count: int) -> tf.Tensor:
        return best_different(subsets, self.chooser((features, subsets)), count)
