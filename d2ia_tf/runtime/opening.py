"""Opens a tagger in its quickest form. Its graph is converted to LiteRT when first used, and cached.

This is the only module of `runtime` that imports `models`, and so TensorFlow. It does so inside functions,
when there is no conversion yet or the tagger must run in TensorFlow.
"""

import functools
import hashlib
import logging
import os
import sys
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from d2ia_tf.backbones import litert
from d2ia_tf.backbones.cache import file_checksum
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.hardware import core_count
from d2ia_tf.backbones.pretrained import SIGLIP2, find_pretrained
from d2ia_tf.backbones.quiet import load_tensorflow
from d2ia_tf.backbones.tower import Engine
from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.runtime.languages import translations
from d2ia_tf.runtime.records import Request, TaggerSpec
from d2ia_tf.runtime.shipped import checkpoints_folder, model_file
from d2ia_tf.runtime.streaming import Model
from d2ia_tf.semantics.names import SEPARATOR

if TYPE_CHECKING:
    from d2ia_tf.models.tagger import Tagger

_KEPT_CONVERSIONS = 40
_MOST_WORKERS = 4
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredTagger:
    name_or_path: PathLike
    language: str | None = None

    def load(self) -> "Tagger":
        load_tensorflow()
        from d2ia_tf.models.tagger import Tagger

        return Tagger.load(self.name_or_path, self.language)

    def fingerprint(self) -> object:
        """All that the tagger is made from, or None where that cannot be known."""
        path = model_file(self.name_or_path)
        with reading(path, "a Keras model"):
            return [file_checksum(path), _table_of(self.language)] if path.is_file() else None


@dataclass(frozen=True)
class WordTagger:
    words: Sequence[str]
    hierarchy: PathLike | None
    backbone: PathLike | None
    language: str | None = None

    def load(self) -> "Tagger":
        load_tensorflow()
        from d2ia_tf.models.words import tagger_from_words

        return tagger_from_words(self.words, self.hierarchy, self.backbone or SIGLIP2, self.language)

    def fingerprint(self) -> object:
        if self.hierarchy is None:
            relations: object = _wordnet_copies()
        elif Path(self.hierarchy).is_file():
            relations = hashlib.sha256(Path(self.hierarchy).read_bytes()).hexdigest()
        else:
            return None
        backbone = find_pretrained(self.backbone or SIGLIP2)
        # The fixed words that every score is measured against.
        reference = [file_checksum(path) for path in sorted(checkpoints_folder().glob("*.npz"))]
        words = [self.words, _table_of(self.language)]
        return [words, relations, backbone.name, backbone.checksum, backbone.config, reference]


def open_model(source: StoredTagger | WordTagger, request: Request) -> Model:
    """The quickest form of a tagger that can answer `request`."""
    converted = _place_for(source, request)
    if converted and (note := converted.note()) and not _downloads_missing_wordnet(source):
        note["feature_source"] = note["feature_source"] and FeatureSource.from_config(note["feature_source"])
        return _ConvertedTagger(TaggerSpec(**note), converted, functools.cache(source.load))
    tagger = source.load()
    tagger.check(request)
    # Asked again, since making a tagger of words may have downloaded WordNet.
    if tagger.draws_at_random(request) or not (converted := _place_for(source, request)):
        return tagger
    return _ConvertedTagger(tagger.spec, converted, lambda: tagger)


def _table_of(language: str | None) -> object:
    return language and translations(language)


def _place_for(source: StoredTagger | WordTagger, request: Request) -> litert.Converted | None:
    if not litert.is_preferred() or (fingerprint := source.fingerprint()) is None:
        return None
    code = litert.source_digest(Path(__file__).parents[1].rglob("*.py"))
    return litert.Converted("tagger", [code, fingerprint, request.graph_settings], _KEPT_CONVERSIONS)


def _downloads_missing_wordnet(source: StoredTagger | WordTagger) -> bool:
    """Tries again if the cached conversion was made without WordNet. Returns whether it has now arrived."""
    if not isinstance(source, WordTagger) or source.hierarchy is not None or _wordnet_copies():
        return False
    if any(SEPARATOR in word for word in source.words):
        return False
    from d2ia_tf.semantics.senses import load_wordnet

    try:
        load_wordnet()
    except InputError as error:
        _log.warning("Only their embeddings tell these words apart, as %s.", error)
        return False
    return bool(_wordnet_copies())


def _wordnet_copies() -> list[str]:
    """Where NLTK's downloader and its users put it. Importing NLTK to ask would double the start."""
    folders = [Path(folder) for folder in os.environ.get("NLTK_DATA", "").split(os.pathsep) if folder]
    homes = ("~", sys.prefix, "/usr/share", "/usr/local/share", os.environ.get("APPDATA", "~"))
    folders += [Path(home, "nltk_data").expanduser() for home in homes]
    paths = (folder / "corpora" / name for folder in folders for name in ("wordnet", "wordnet.zip"))
    return sorted(str(path) for path in paths if path.is_dir() or zipfile.is_zipfile(path))


class _ConvertedTagger:
    """Converts at the first batch, so that a request which is refused does not wait for it."""

    tower_engine: Engine | None = "quick"

    def __init__(self, spec: TaggerSpec, converted: litert.Converted, tagger: Callable[[], "Tagger"]) -> None:
        self.spec, self._converted, self._tagger = spec, converted, tagger
        # Much of a selector is small steps, which only whole batches side by side can spread over cores.
        self.workers = min(core_count(), _MOST_WORKERS)
        self._engine: litert.Runner | Model | None = None

    def answer(self, features: np.ndarray, banned: np.ndarray, request: Request) -> dict[str, np.ndarray]:
        self._engine = self._engine or self._load(request)
        if not isinstance(self._engine, litert.Runner):
            return self._engine.answer(features, banned, request)
        return self._engine(
            features=features, banned=banned, min_score=np.array(request.min_score, np.float32)
        )

    def _load(self, request: Request) -> litert.Runner | Model:
        def convert() -> bytes:
            _log.info("Converting the model for these options, once, so that later runs start quickly.")
            return self._tagger().answer_in_litert(request)

        source = self.spec.feature_source
        note: dict[str, Any] = vars(self.spec) | {"feature_source": source and source.to_config()}
        try:
            return litert.Runner(self._converted.path(convert, note), self.workers)
        except litert.ConversionError as error:
            _log.warning("This model runs in TensorFlow, as it could not be converted (%s).", error)
            return self._tagger()
