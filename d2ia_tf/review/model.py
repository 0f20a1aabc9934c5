"""A tagger as the page's suggester."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.dpp.compiling import compiled
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.learning.examples import Example, tags_of
from d2ia_tf.learning.learning import has_learned_from, learn_from_photos
from d2ia_tf.learning.prior import Prior
from d2ia_tf.learning.report import ValidationReport
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.models.word_scorer import ScorerFromWords
from d2ia_tf.review.remembering import Memory, RememberingScorer
from d2ia_tf.review.suggester import Suggestions
from d2ia_tf.runtime.records import Request
from d2ia_tf.runtime.shipped import EVERYDAY
from d2ia_tf.semantics.names import is_under

_TAGS_IN_A_SUBSET = 3  # three such subsets fill the keys 1 to 9
_BATCH = 32


class ModelSuggester:
    """Suggests the union of the subsets that `tag` would give."""

    def __init__(self, model: Tagger | PathLike | None, backbone: PathLike | None) -> None:
        tagger = model if isinstance(model, Tagger) else Tagger.load(model or EVERYDAY)
        if (source := tagger.feature_source) is None:
            raise InputError("this model was trained on given features, and cannot tag photos")
        self._source = replace(source, backbone=os.fspath(backbone)) if backbone else source
        self._memory = Memory(tagger.scorer) if isinstance(tagger.scorer, ScorerFromWords) else None
        if self._memory:
            tagger = Tagger(RememberingScorer(self._memory), tagger.selector, tagger.feature_count)
        self._first = tagger
        self._use(tagger)

    def suggest(self, photos: Sequence[Path]) -> Iterator[Suggestions | InputError]:
        found, spec = self._source.features(photos), self._tagger.spec
        blank, none_banned = np.zeros(spec.feature_count, np.float32), np.zeros(len(self.tags), bool)
        while rows := [row for _, row in itertools.islice(found, _BATCH)]:
            answer = self._answer(np.stack([blank if isinstance(row, InputError) else row for row in rows]))
            for row, subsets, scores in zip(rows, answer["subsets"], answer["scores"], strict=True):
                if isinstance(row, InputError):
                    yield row
                    continue
                whole = row[: len(row) // self._source.regions].copy() if self._reads_words else None
                record = self._request.record("", subsets, scores, none_banned, spec.tags)
                yield Suggestions(record["scores"], whole)

    def learn(self, examples: Sequence[Example], progress: Callable[[int, int], None]) -> ValidationReport:
        """Always from the first model, so that no decision counts twice."""

        def counted(chosen: Sequence[Example]) -> Iterator[Example]:
            for done, example in enumerate(chosen):
                progress(done, len(chosen))
                yield example

        if not any(example.teaches for example in examples):
            raise InputError("There is nothing to learn from yet: accept or reject some tags first.")
        source = self._source if self._reads_words else FeatureSource.of_regions()
        excluded = self._first.about.get("excluded", [])
        own = [tag for tag in tags_of(examples) if not any(is_under(tag, branch) for branch in excluded)]
        start = Prior.from_tagger(self._first, source, unlearned=has_learned_from(self._first, examples))
        tagger = learn_from_photos(start.with_own_tags(own), examples, counted)
        self._source = source
        self._use(tagger)
        return ValidationReport.from_config(tagger.about["account"])

    def embed(self, phrase: str) -> np.ndarray:
        if not self._reads_words:
            raise InputError("This model cannot compare photos with words. Learn once (L), and then it can.")
        return self._source.embed_texts([phrase])[0]

    def _use(self, tagger: Tagger) -> None:
        request = Request(min(_TAGS_IN_A_SUBSET, len(tagger.vocabulary)))
        self._tagger, self._request, self.tags = tagger, request, tagger.vocabulary.tags
        self._graph = compiled(
            lambda features: tagger.answer_graph(
                request,
                features=features,
                banned=tf.zeros([tf.shape(features)[0], len(self.tags)], tf.bool),
                min_score=0.0,
            ),
            tf.TensorSpec([None, tagger.feature_count], tf.float32),
            jit_compile=False,
        )

    def _answer(self, features: np.ndarray) -> dict[str, np.ndarray]:
        if self._memory is None:
            return self._tagger.answer(
                features, np.zeros((len(features), len(self.tags)), bool), self._request
            )
        self._memory.fill(features)
        return {name: tensor.numpy() for name, tensor in self._graph(features).items()}

    @property
    def _reads_words(self) -> bool:
        return self._source.regions > 1
