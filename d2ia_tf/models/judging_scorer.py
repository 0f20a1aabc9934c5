"""The scorer of `everyday`: one thing gets one name. docs/words.md has the method."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.backbones.siglip.windows import window_masks
from d2ia_tf.models.best_subsets import among
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.word_scorer import NamingScorer
from d2ia_tf.semantics.hierarchy import paired

_CANDIDATES, _PLACES = 24, 8
_SHARPNESS = 110.0  # SigLIP 2's own scale, from a cosine to a logit
_DROPPED = -3.0  # added to the logit of a word that lost to a rival
_UNNAMED = 0.002  # the chance of a kind that nothing speaks for
_CLUTTERED = 1e-4  # what is left of every other chance on a picture that is clutter


@dataclass(frozen=True)
class Judgement:
    presence: float  # the share of some region that a word must win
    overlap: float  # a word loses to a likelier rival that takes this much of its regions...
    clear_win: float  # ...unless it leads that rival by this share in one of them
    sure: float  # the chance from which a kind is named
    bar: float  # a cosine with a place that stands for "none of these"
    whole_bar: float  # the same for the whole photo, where no word vouches for the family
    word_weight: float  # a named kind's share of the score, if it is one of the words
    kind_weight: float  # and if it is not
    cluttered: float  # the chance from which a picture is clutter


@dataclass(frozen=True)
class Kinds:
    """Trees of descriptions, each just before its descendants. All but `of_word` have an entry for each."""

    family: Sequence[int]
    end: Sequence[int]  # the place after its last descendant
    tag: Sequence[int]  # -1 where it is never given
    least: Sequence[float]  # the chance that a word for it needs in its own place; 0 leaves the word alone
    names_whole: Sequence[bool]  # the whole photo alone may name it
    strictness: Sequence[float]  # added to the bar
    is_clutter: Sequence[bool]
    of_word: Sequence[int]  # each word's kind, or that of its nearest ancestor; -1 for none


@keras.saving.register_keras_serializable(package="d2ia_tf")
class JudgingScorer(Scorer):
    """Checks the likeliest `words` against the photo and each other, and names the kinds of things.

    The first tags are those of `words`. `rivals` are pairs of them that one thing cannot both be.
    """

    def __init__(
        self,
        words: NamingScorer,
        tag_count: int,
        kinds: Mapping[str, Any],
        rivals: Sequence[Sequence[int]],
        judgement: Mapping[str, float],
        **kwargs: Any,
    ) -> None:
        super().__init__(quality="sigmoid", **kwargs)
        self.words, self.tag_count, self.judgement = words, tag_count, Judgement(**judgement)
        self.kinds = Kinds(**{name: np.array(values) for name, values in kinds.items()})  # type: ignore[arg-type]
        self._rivals = np.array(rivals, np.int32).reshape(-1, 2)  # Keras would track each pair of a list
        shape = (words.width, len(self.kinds.end))
        self.descriptions = self.add_weight(shape, "zeros", trainable=False, name="descriptions")
        self.offsets = self.add_weight((words.tag_count,), "zeros", trainable=False, name="offsets")
        self.built = True

    def call(self, features: tf.Tensor) -> tf.Tensor:
        regions = tf.reshape(features, [-1, self.words.regions, self.words.width])
        logits, shares = self.words.logits_and_shares(features)
        logits += self.offsets
        moves, named = self._name_places(regions, logits, shares)
        logits += moves
        logits += tf.minimum(tf.math.log(tf.reduce_max(shares, 1) / self.judgement.presence + 1e-9), 0)
        logits += self._losses_to_rivals(logits, shares)
        chances = tf.pad(tf.sigmoid(logits), [[0, 0], [0, self.tag_count - self.words.tag_count]])
        chances += tf.constant(_UNNAMED * (np.arange(self.tag_count) >= self.words.tag_count), tf.float32)
        chances = tf.clip_by_value(
            self._judge_whole(regions[:, 0], tf.maximum(chances, named)), 1e-7, 1 - 1e-6
        )
        return tf.math.log(chances) - tf.math.log(1 - chances)

    def _name_places(self, regions: tf.Tensor, logits: tf.Tensor, shares: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """Asks what is there, in the place of each likely word that has a family.

        Returns what that adds to the words' logits, and the chances of the kinds that it names.
        """
        kinds, of_word = self.kinds, np.asarray(self.kinds.of_word)
        best, words = tf.math.top_k(tf.where(of_word >= 0, logits, -1e4), _PLACES)
        areas = window_masks(14).mean(axis=1)[:, None]
        weights = _of_words(shares, words) * areas.astype(np.float32)
        places = tf.math.l2_normalize(tf.matmul(weights, regions, transpose_a=True), axis=2)
        own = tf.gather(np.maximum(of_word, 0).astype(np.int32), words)
        family = tf.constant(kinds.family, tf.int32)
        cosines = tf.matmul(tf.reshape(places, [-1, self.words.width]), self.descriptions)
        cosines = tf.reshape(cosines, [-1, _PLACES, len(kinds.end)])
        cosines = tf.where(tf.gather(family, own)[..., None] == family, cosines, -1.0)
        chances, known = self._chances(cosines, self.judgement.bar)

        support = tf.reduce_sum(chances * tf.one_hot(own, len(kinds.end)), axis=2)
        is_denied = support < tf.gather(tf.constant(kinds.least, tf.float32), own)
        denied = tf.one_hot(words, self.words.tag_count) * tf.cast(is_denied, tf.float32)[..., None]
        # A word that was not even asked about must not take the place of one that was denied.
        is_checked = (of_word >= 0) & (np.asarray(kinds.least)[of_word] > 0)
        unasked = is_checked.astype(np.float32) * tf.cast(logits < best[:, -1:], tf.float32)
        moves = _DROPPED * (tf.reduce_sum(denied, axis=1) + unasked)
        # "None of these" counts against the kinds that are no common words.
        chances *= tf.where(np.asarray(kinds.tag) < self.words.tag_count, 1.0, known)
        return moves, self._named(chances, tf.sigmoid(best), np.asarray(kinds.tag) >= 0)

    def _losses_to_rivals(self, logits: tf.Tensor, shares: tf.Tensor) -> tf.Tensor:
        best, words = tf.math.top_k(logits, _CANDIDATES)
        its = _of_words(shares, words)
        own, other = its[..., None], its[:, :, None]
        taken = tf.reduce_sum(own * other / (own + other + 1e-9), 1) / (tf.reduce_sum(own, 1) + 1e-9)
        loses = (taken >= self.judgement.overlap) & (best[..., None] < best[:, None])
        loses &= tf.reduce_max(own - other, 1) < self.judgement.clear_win
        rivals = paired(self._rivals.tolist(), self.words.tag_count)
        lost = tf.reduce_max(tf.cast(loses, tf.float32) * among(words, rivals), axis=2)
        return _DROPPED * tf.reduce_sum(tf.one_hot(words, self.words.tag_count) * lost[..., None], axis=1)

    def _judge_whole(self, whole: tf.Tensor, chances: tf.Tensor) -> tf.Tensor:
        """All descriptions compete for the whole photo, which names landmarks, sports and clutter."""
        kinds = self.kinds
        within, known = self._chances(tf.matmul(whole, self.descriptions)[:, None], self.judgement.whole_bar)
        chances = tf.maximum(chances, self._named(within * known, tf.reduce_max(known, 2), kinds.names_whole))
        places = np.flatnonzero(kinds.is_clutter)
        clutter = tf.gather(within[:, 0], places, axis=1)
        total = tf.reduce_sum(clutter, axis=1, keepdims=True)
        tag = tf.gather(np.asarray(kinds.tag, np.int32)[places], tf.argmax(clutter, 1, tf.int32))
        alone = tf.maximum(total * tf.one_hot(tag, self.tag_count), _CLUTTERED * chances)
        return tf.where(total >= self.judgement.cluttered, alone, chances)

    def _chances(self, cosines: tf.Tensor, bar: float) -> tuple[tf.Tensor, tf.Tensor]:
        """Each kind's chance with its descendants', and the chance that the best match passes its bar."""
        sums = tf.pad(tf.cumsum(tf.nn.softmax(_SHARPNESS * cosines), axis=2), [[0, 0], [0, 0], [1, 0]])
        bars = (bar + np.asarray(self.kinds.strictness)).astype(np.float32)
        known = tf.sigmoid(_SHARPNESS * (tf.reduce_max(cosines, 2, keepdims=True) - bars))
        return tf.gather(sums, np.asarray(self.kinds.end, np.int32), axis=2) - sums[..., :-1], known

    def _named(
        self, chances: tf.Tensor, scores: tf.Tensor, may_name: Sequence[bool] | np.ndarray
    ) -> tf.Tensor:
        """[images, tags]: each place passes its score to its deepest sure kind, and deepest sure word."""
        tags, judgement = np.asarray(self.kinds.tag, np.int32), self.judgement
        is_word = tags < self.words.tag_count
        weights = np.where(is_word, judgement.word_weight, judgement.kind_weight).astype(np.float32)
        found = []
        for allowed in (may_name & is_word, may_name & ~is_word):
            # The sure kinds lie on one path, so the last is the deepest.
            order = np.where(allowed, np.arange(len(tags)), -1).astype(np.int32)
            deepest = tf.reduce_max(tf.where(chances >= judgement.sure, order, -1), axis=2)
            chance = scores * tf.reduce_sum(
                tf.one_hot(deepest, len(tags)) * weights * tf.sqrt(tf.abs(chances)), 2
            )
            found.append(
                tf.one_hot(tf.gather(tags, tf.maximum(deepest, 0)), self.tag_count) * chance[..., None]
            )
        return tf.reduce_max(tf.concat(found, 1), axis=1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "words": keras.saving.serialize_keras_object(self.words),
            "tag_count": self.tag_count,
            "kinds": {name: values.tolist() for name, values in vars(self.kinds).items()},
            "rivals": self._rivals.tolist(),
            "judgement": asdict(self.judgement),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"words": keras.saving.deserialize_keras_object(config["words"])})


def _of_words(shares: tf.Tensor, words: tf.Tensor) -> tf.Tensor:
    """From [images, regions, all words] to [images, regions, each image's `words`]."""
    return tf.gather(shares, words, axis=2, batch_dims=1)
