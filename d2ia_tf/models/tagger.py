"""The saved, self-contained model: features or photos in, tag subsets out."""

import dataclasses
import functools
import io
import json
import threading
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.backbones.conversion import signature, to_litert
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.tower import Engine
from d2ia_tf.dpp.compiling import compiled
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike, whole_file
from d2ia_tf.limits import MAX_K, check_k
from d2ia_tf.migrations import keys_of_bytes
from d2ia_tf.models.answer import answer_graph
from d2ia_tf.models.loading import FORMAT, load_model
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.selectors import Selector
from d2ia_tf.runtime.languages import ENGLISH, translations
from d2ia_tf.runtime.records import Record, Request, TaggerSpec
from d2ia_tf.runtime.shipped import EVERYDAY
from d2ia_tf.runtime.streaming import Images, OnError, stream_records
from d2ia_tf.semantics.vocabulary import Vocabulary
from d2ia_tf.stored_classes import register_classes_in


@keras.saving.register_keras_serializable(package="d2ia_tf")
class Tagger(keras.Model):
    """A scorer and a selector, with what is needed to make their features. Calling it gives the scores.

    `about` says how it was trained: its method, recipe, seed and data set.
    """

    tower_engine: Engine | None = None
    workers = 1
    keyed_by_bytes = False  # only a model of an earlier release is, and so draws as it did then

    def __init__(
        self,
        scorer: Scorer,
        selector: Selector,
        feature_count: int,
        decisions: Mapping[str, keras.Layer] | None = None,
        feature_source: FeatureSource | None = None,
        about: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(name="tagger")
        self.scorer, self.selector, self.feature_count = scorer, selector, feature_count
        self.decisions = dict(decisions or {})
        self.feature_source = feature_source
        self._about = json.dumps(about or {})
        self._graphs = _Graphs()
        if not scorer.built:
            scorer.build((None, feature_count))
        self.built = True

    @property
    def vocabulary(self) -> Vocabulary:
        return self.selector.vocabulary

    @property
    def about(self) -> dict[str, Any]:
        return json.loads(self._about)

    @property
    def spec(self) -> TaggerSpec:
        tags, ancestors = self.vocabulary.tags, self.vocabulary.ancestors
        return TaggerSpec(tags, ancestors, self.feature_count, self.feature_source, self.about)

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.scorer.probability(features)

    def with_selector(self, selector: Selector) -> "Tagger":
        """Another tagger with the same scorer."""
        parts = self.feature_count, self.decisions, self.feature_source, self.about
        other = Tagger(self.scorer, selector, *parts)
        other.keyed_by_bytes = self.keyed_by_bytes
        return other

    @staticmethod
    def load(path: PathLike = EVERYDAY, language: str | None = None) -> "Tagger":
        """A `.keras` file, or the name of a shipped tagger: "everyday" or "corel5k".

        `language` is "de", "fr" or "es", for the tags of `everyday` in that language.
        """
        if not isinstance(model := load_model(path), Tagger):
            raise InputError(f"{path}: holds a {type(model).__name__}, not a tagger")
        if language in (None, model.about.get("language", ENGLISH)):
            return model
        names, tags = translations(language), model.vocabulary.tags
        if model.about != {"method": EVERYDAY} or not names.keys() >= set(tags):
            raise InputError(
                f"{path}: keeps its own tags; only everyday (--model=everyday) has other languages"
            )
        vocabulary = dataclasses.replace(model.vocabulary, tags=tuple(map(names.__getitem__, tags)))
        selector = model.selector.from_config(
            model.selector.get_config() | {"vocabulary": vocabulary.to_config()}
        )
        about = model.about | {"language": language}
        return Tagger(model.scorer, selector, model.feature_count, None, model.feature_source, about)

    def save(
        self, filepath: PathLike, *args: Any, readable_as: Sequence[Path] | None = None, **kwargs: Any
    ) -> None:
        """Writes one compressed `.keras` file, whole or not at all, for those who may read `readable_as`."""
        if Path(filepath).suffix != ".keras":
            raise InputError(f"{filepath}: a model's file name must end in .keras")
        with whole_file(filepath, readable_as) as draft:
            super().save(draft)
            with (
                zipfile.ZipFile(io.BytesIO(draft.read_bytes())) as stored,
                zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as deflated,
            ):
                for name in stored.namelist():
                    deflated.writestr(name, stored.read(name))

    def tag(
        self,
        photos_or_features: Images,
        k: int = Request.k,
        *,
        subsets: int = Request.subsets,
        seed: int = Request.seed,
        diversity: float | None = None,
        min_score: float = Request.min_score,
        decision: str | None = None,
        backbone: PathLike | None = None,
        all_scores: bool = False,
        exclude: Iterable[str] | PathLike | None = None,
        untagged: bool = False,
        new: bool = False,
        skip: str | Iterable[str] = (),
        precision: str = Request.precision,
        on_error: OnError | None = None,
    ) -> list[Record]:
        """Tags photos (files, folders or image bytes) or rows of features, and returns a record for each.

        A record has up to `subsets` different subsets of at most `k` tags, best first; their union; and its
        tags' scores. The options are those of `d2ia tag`. An unreadable photo raises, unless `on_error` is
        given: then that gets the error, and the photo is skipped.
        """
        return list(self._records(photos_or_features, Request.of(locals()), on_error))

    def stream(
        self,
        photos_or_features: Images,
        k: int = Request.k,
        *,
        subsets: int = Request.subsets,
        seed: int = Request.seed,
        diversity: float | None = None,
        min_score: float = Request.min_score,
        decision: str | None = None,
        backbone: PathLike | None = None,
        all_scores: bool = False,
        exclude: Iterable[str] | PathLike | None = None,
        untagged: bool = False,
        new: bool = False,
        skip: str | Iterable[str] = (),
        precision: str = Request.precision,
        on_error: OnError | None = None,
    ) -> Iterator[Record]:
        """As `tag`, but yields the records one by one. Memory stays flat, even on an endless iterator."""
        return self._records(photos_or_features, Request.of(locals()), on_error)

    def _records(self, images: Images, request: Request, on_error: OnError | None) -> Iterator[Record]:
        self.check(request)
        return stream_records(self, images, request, on_error)

    def check(self, request: Request) -> None:
        # Such a selector gives fewer tags than it may, so two words need no smaller k.
        check_k(request.k, MAX_K if self.selector.never_nested else len(self.vocabulary))
        if request.diversity is not None and not self.selector.takes_diversity:
            method = self.about.get("method")
            raise InputError(f"a {method} model has no diversity setting; d2ia-plus has one")
        if request.diversity is not None and not 0 <= request.diversity <= 1:
            raise InputError(f"diversity must be from 0 to 1; got {request.diversity}")
        if request.decision is not None and request.decision not in self.decisions:
            known = ", ".join(self.decisions) or "none, as only rankers such as lsep have them"
            raise InputError(f"unknown decision rule {request.decision!r}; this model has {known}")

    def draws_at_random(self, request: Request) -> bool:
        return self.selector.is_random and request.decision is None

    def answer_graph(self, request: Request, **inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return answer_graph(self.scorer, self.selector, self.decisions, request, **inputs)

    def answer(
        self,
        features: np.ndarray,
        banned: np.ndarray | None,
        request: Request,
        keys: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        """Runs `answer_graph` in TensorFlow on one batch. `banned` is bool [images, tags]."""
        features = np.asarray(features, np.float32)
        inputs = {
            "features": features,
            "banned": np.zeros((len(features), len(self.vocabulary)), bool) if banned is None else banned,
            "min_score": np.array(request.min_score, np.float32),
        }
        if self.draws_at_random(request):
            inputs["seed"] = np.array(request.seed, np.int64)
            if keys is not None or self.keyed_by_bytes:
                inputs["keys"] = keys_of_bytes(features) if keys is None else keys.astype(np.int64)
        return self._graphs.run(request.graph_settings, functools.partial(self.answer_graph, request), inputs)

    def answer_in_litert(self, request: Request) -> bytes:
        """The same graph, converted for batches of `spec.batch`."""
        batch = self.spec.batch
        traced = signature(
            lambda features, banned, min_score: self.answer_graph(
                request, features=features, banned=banned, min_score=min_score
            ),
            tf.TensorSpec([batch, self.feature_count], tf.float32, "features"),
            tf.TensorSpec([batch, len(self.vocabulary)], tf.bool, "banned"),
            tf.TensorSpec([], tf.float32, "min_score"),
        )
        return to_litert(traced)

    def get_config(self) -> dict[str, Any]:
        parts = {"scorer": self.scorer, "selector": self.selector, "decisions": dict(self.decisions)}
        return {
            "format": FORMAT,
            "parts": {name: keras.saving.serialize_keras_object(part) for name, part in parts.items()},
            "feature_count": self.feature_count,
            "feature_source": self.feature_source and self.feature_source.to_config(),
            "about": _to_pass_on(self.about, self.vocabulary.tags),
            "keyed_by_bytes": self.keyed_by_bytes,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Tagger":
        register_classes_in(json.dumps(config["parts"]))  # A pickle does not come through `load_model`.
        parts = keras.saving.deserialize_keras_object(config["parts"])
        source = config["feature_source"] and FeatureSource.from_config(config["feature_source"])
        tagger = cls(
            **parts, feature_count=config["feature_count"], feature_source=source, about=config["about"]
        )
        tagger.keyed_by_bytes = config.get("keyed_by_bytes", True)  # as every model of format 1 is
        return tagger


def _to_pass_on(about: dict[str, Any], tags: Sequence[str]) -> dict[str, Any]:
    """Without the names of what `learn` excluded or left out, which are often those of people and places."""
    if about.get("method") == "learn" and "account" in about:
        known = set(tags)
        about["account"]["tags"] = [row for row in about["account"]["tags"] if row["tag"] in known]
        about["excluded"] = bool(about.get("excluded"))
    return about


class _Graphs:
    """Functions of a batch, each traced once; a plain object, so that Keras does not try to save them."""

    def __init__(self) -> None:
        self._traced: dict[object, Any] = {}
        self._tracing = threading.Lock()

    def run(self, settings: object, function: Callable[..., Any], inputs: dict[str, np.ndarray]) -> Any:
        key, names = (settings, *inputs), list(inputs)
        with self._tracing:
            if key not in self._traced:
                specs = [
                    tf.TensorSpec((None, *x.shape[1:]) if x.ndim else (), x.dtype) for x in inputs.values()
                ]
                traced = compiled(lambda *tensors: function(**dict(zip(names, tensors, strict=True))), *specs)
                traced.get_concrete_function()
                self._traced[key] = traced
        return {name: tensor.numpy() for name, tensor in self._traced[key](*inputs.values()).items()}
