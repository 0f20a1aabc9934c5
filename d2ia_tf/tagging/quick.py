"""Tagging without TensorFlow: a tagger's graph is converted to LiteRT when first used, and kept."""

import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from d2ia_tf.backbones import litert
from d2ia_tf.backbones.cache import file_checksum
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.pretrained import SIGLIP2, find_pretrained
from d2ia_tf.backbones.quiet import without_stderr
from d2ia_tf.backbones.tower import Engine
from d2ia_tf.errors import reading
from d2ia_tf.files import PathLike
from d2ia_tf.tagging.records import Outline, Request
from d2ia_tf.tagging.shipped import checkpoints_folder, model_file
from d2ia_tf.tagging.streaming import Model

if TYPE_CHECKING:
    from d2ia_tf.tagging.tagger import Tagger

_KEPT_CONVERSIONS = 40
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredTagger:
    name_or_path: PathLike

    def load(self) -> "Tagger":
        with without_stderr():
            from d2ia_tf.tagging.tagger import Tagger

        return Tagger.load(self.name_or_path)

    def fingerprint(self) -> object:
        path = model_file(self.name_or_path)
        with reading(path, "a Keras model"):
            return None if path.is_dir() else file_checksum(path)


@dataclass(frozen=True)
class WordTagger:
    words: PathLike
    hierarchy: PathLike | None
    backbone: PathLike | None

    def load(self) -> "Tagger":
        with without_stderr():
            from d2ia_tf.tagging.words import tagger_from_words

        return tagger_from_words(self.words, self.hierarchy, self.backbone or SIGLIP2)

    def fingerprint(self) -> object:
        from d2ia_tf.data.readers.words import read_words

        backbone = find_pretrained(self.backbone or SIGLIP2)
        # The shipped files hold the fixed words that every score is measured against.
        files = [path for path in sorted(checkpoints_folder().iterdir()) if path.is_file()]
        with reading(self.hierarchy, "a hierarchy"):
            hierarchy = self.hierarchy and file_checksum(Path(self.hierarchy))
        shipped = [file_checksum(path) for path in files]
        return [read_words(self.words)[0], hierarchy, backbone.name, backbone.checksum, shipped]


def open_model(source: StoredTagger | WordTagger, request: Request) -> Model:
    """The quickest form of a tagger that can answer `request`."""
    converted = None
    if litert.is_preferred():
        code = litert.source_digest(Path(__file__).parents[1].rglob("*.py"))
        key = [code, source.fingerprint(), request.graph_settings]
        converted = litert.Converted("tagger", key, _KEPT_CONVERSIONS)
        if note := converted.note():
            feature_source = note["feature_source"] and FeatureSource.from_config(note["feature_source"])
            outline = Outline(**note | {"feature_source": feature_source})
            return _ConvertedTagger(outline, converted, functools.cache(source.load))
    tagger = source.load()
    tagger.check(request)
    if converted is None or tagger.draws_at_random(request):
        return tagger
    return _ConvertedTagger(tagger.outline, converted, lambda: tagger)


class _ConvertedTagger:
    """Converts at the first batch, so that a request which is refused does not wait for it."""

    tower_engine: Engine | None = "quick"

    def __init__(self, outline: Outline, converted: litert.Converted, tagger: Callable[[], "Tagger"]) -> None:
        self.outline, self._converted, self._tagger = outline, converted, tagger
        self._run: Callable[..., dict[str, np.ndarray]] | None = None

    def answer(self, features: np.ndarray, banned: np.ndarray, request: Request) -> dict[str, np.ndarray]:
        self._run = self._run or self._load(request)
        return self._run(features=features, banned=banned)

    def _load(self, request: Request) -> Callable[..., dict[str, np.ndarray]]:
        source = self.outline.feature_source
        note: dict[str, Any] = vars(self.outline) | {"feature_source": source and source.to_config()}
        try:
            return self._converted.runner(lambda: self._convert(request), note)
        except litert.ConversionError as error:
            _log.warning("This model runs in TensorFlow, as LiteRT cannot run it (%s).", error)
            return functools.partial(self._tagger().answer, request=request)

    def _convert(self, request: Request) -> bytes:
        _log.info("Converting the model for these options, once, so that later runs start quickly.")
        tagger, outline = self._tagger(), self.outline
        import tensorflow as tf

        from d2ia_tf.backbones.conversion import signature, to_litert

        traced = signature(
            lambda features, banned: tagger.answer_graph(features, banned, None, request),
            tf.TensorSpec([outline.batch, outline.feature_count], tf.float32, "features"),
            tf.TensorSpec([outline.batch, len(outline.tags)], tf.bool, "banned"),
        )
        return to_litert(traced)
