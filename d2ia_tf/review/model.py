"""A tagger as the page's suggester."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.methods.learn.account import Account
from d2ia_tf.methods.learn.examples import Example, tags_of
from d2ia_tf.methods.learn.learning import has_learned_from, learn_from_photos
from d2ia_tf.methods.learn.start import Start
from d2ia_tf.review.suggester import Suggestions
from d2ia_tf.semantics.names import is_under
from d2ia_tf.tagging.records import Request
from d2ia_tf.tagging.shipped import EVERYDAY
from d2ia_tf.tagging.tagger import Tagger

_TAGS_IN_A_SUBSET = 3  # three such subsets fill the keys 1 to 9
_BATCH = 16


class ModelSuggester:
    """Suggests the union of the subsets that `tag` would give."""

    def __init__(self, model: Tagger | PathLike | None, backbone: PathLike | None) -> None:
        self._first = self._tagger = model if isinstance(model, Tagger) else Tagger.load(model or EVERYDAY)
        if self._first.feature_source is None:
            raise InputError("this model was trained on given features, and cannot tag photos")
        source = self._first.feature_source
        self._source = replace(source, backbone=os.fspath(backbone)) if backbone else source

    @property
    def tags(self) -> Sequence[str]:
        return self._tagger.vocabulary.tags

    def suggest(self, photos: Sequence[Path]) -> Iterator[Suggestions | InputError]:
        tagger, found = self._tagger, self._source.features(photos)
        request, outline = Request(min(_TAGS_IN_A_SUBSET, len(self.tags))), tagger.outline
        while rows := [row for _, row in itertools.islice(found, _BATCH)]:
            blank = np.zeros(tagger.feature_count, np.float32)
            features = np.stack([blank if isinstance(row, InputError) else row for row in rows])
            banned = np.zeros((len(rows), len(outline.tags)), bool)
            answer = tagger.answer(features, banned, request)
            for row, subsets, scores in zip(rows, answer["found"], answer["scores"], strict=True):
                if isinstance(row, InputError):
                    yield row
                    continue
                whole = row[: len(row) // self._source.regions].copy() if self._reads_words else None
                yield Suggestions(request.record("", subsets, scores, banned[0], outline)["scores"], whole)

    def learn(self, examples: Sequence[Example], progress: Callable[[int, int], None]) -> Account:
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
        start = Start.from_tagger(self._first, source, unlearned=has_learned_from(self._first, examples))
        tagger = learn_from_photos(start.with_own_tags(own), examples, counted)
        self._tagger, self._source = tagger, source
        return Account.from_config(tagger.about["account"])

    def embed(self, phrase: str) -> np.ndarray:
        if not self._reads_words:
            raise InputError("This model cannot compare photos with words. Learn once (L), and then it can.")
        return self._source.embed_texts([phrase])[0]

    @property
    def _reads_words(self) -> bool:
        return self._source.regions > 1
