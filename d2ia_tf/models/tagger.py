"""The saved, self-contained model: features or photos in, tag subsets out."""

import io
import json
import threading
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.tower import Engine
from d2ia_tf.dpp.compiling import compiled
from d2ia_tf.dpp.randomness import streams
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike, whole_file
from d2ia_tf.limits import MAX_K, check_k
from d2ia_tf.models.keys import keys_of_bytes, keys_of_scores
from d2ia_tf.models.loading import FORMAT, load_model
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.selectors import Selector
from d2ia_tf.runtime.records import Record, Request, TaggerSpec
from d2ia_tf.runtime.shipped import COREL5K
from d2ia_tf.runtime.streaming import OnError, stream_records
from d2ia_tf.semantics.vocabulary import Vocabulary


@keras.saving.register_keras_serializable(package="d2ia_tf")
class Tagger(keras.Model):
    """A scorer and a selector, with what is needed to make their features. Calling it gives the scores.

    `about` says how it was trained: its method, recipe, seed and data set.
    """

    tower_engine: Engine | None = None
    workers = 1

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
        # Given features are exact, while a backbone's last bits differ between engines and processors.
        self.keyed_by_bytes = feature_source is None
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
        vocabulary = self.vocabulary
        return TaggerSpec(
            vocabulary.tags,
            vocabulary.ancestors,
            self.feature_count,
            self.feature_source,
            self.about,
            self.selector.never_nested,
        )

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.scorer.probability(features)

    @staticmethod
    def load(path: PathLike | None = None) -> "Tagger":
        """A `.keras` file, or the name of a shipped tagger: "everyday", or by default "corel5k"."""
        path = COREL5K if path is None else path
        if not isinstance(model := load_model(path), Tagger):
            raise InputError(f"{path}: holds a {type(model).__name__}, not a tagger")
        return model

    def save(self, filepath: PathLike, *args: Any, **kwargs: Any) -> None:
        """Writes one compressed `.keras` file, whole or not at all."""
        if Path(filepath).suffix != ".keras":
            raise InputError(f"{filepath}: a model's file name must end in .keras")
        with whole_file(filepath) as draft:
            super().save(draft)
            with (
                zipfile.ZipFile(io.BytesIO(draft.read_bytes())) as stored,
                zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as deflated,
            ):
                for name in stored.namelist():
                    deflated.writestr(name, stored.read(name))

    def tag(self, photos_or_features: Any, k: int = Request.k, **options: Any) -> list[Record]:
        """A record per photo (files or folders) or per row of features; see `stream` for large folders.

        Each has up to `subsets` different subsets of at most `k` tags, best first; their union; and its
        tags' scores. The other `options` are those of `d2ia tag`, which `Request` lists.
        """
        return list(self.stream(photos_or_features, k, **options))

    def stream(
        self, photos_or_features: Any, k: int = Request.k, *, on_error: OnError | None = None, **options: Any
    ) -> Iterator[Record]:
        """As `tag`, in constant memory. An unreadable photo is skipped if `on_error` takes its error."""
        request = Request(k, **options)
        self.check(request)
        return stream_records(self, photos_or_features, request, on_error)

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

    def check_width(self, feature_count: int, subject: str) -> None:
        self.spec.check_width(feature_count, subject)

    def draws_at_random(self, request: Request) -> bool:
        return self.selector.is_random and request.decision is None

    def answer_graph(
        self, features: tf.Tensor, banned: tf.Tensor | None, stream: tf.Tensor | None, request: Request
    ) -> dict[str, tf.Tensor]:
        """The operations of `answer`, which the converted and the exported forms are made of too."""
        if request.decision is None:
            count = self.selector.count_for(request.subsets)
            settings = (request.k, count, request.diversity)
            found = self.selector.select(self.scorer, features, stream, *settings, banned)
        else:
            outputs = self.scorer(features)
            if banned is None:
                banned = tf.zeros_like(outputs, tf.bool)
            found = self.decisions[request.decision](features, tf.where(banned, -np.inf, outputs)) & ~banned
        return {"scores": self.call(features), "found": found}

    def answer(self, features: np.ndarray, banned: np.ndarray, request: Request) -> dict[str, np.ndarray]:
        """One batch of `stream`."""

        def answer(features: tf.Tensor, banned: tf.Tensor, seed: tf.Tensor, keys: tf.Tensor) -> Any:
            keys = keys if self.keyed_by_bytes else keys_of_scores(self.call(features))
            return self.answer_graph(features, banned, streams(seed, keys), request)

        needs_keys = self.keyed_by_bytes and self.draws_at_random(request)
        keys = keys_of_bytes(features) if needs_keys else np.zeros(len(features), np.int64)
        inputs = (features, banned, np.int64(request.seed), keys)
        return self._graphs.run(request.graph_settings, answer, *inputs)

    def subsets(
        self,
        features: np.ndarray,
        keys: np.ndarray,
        k: int,
        count: int,
        seed: int,
        diversity: float | None = None,
    ) -> np.ndarray:
        """Tag indices [images, count, k], best subset first, padded with -1."""

        def select(features: tf.Tensor, seed: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
            return self.selector.select(self.scorer, features, streams(seed, keys), k, count, diversity)

        self.check(Request(k, diversity=diversity))
        inputs = (np.asarray(features, np.float32), np.int64(seed), keys.astype(np.int64))
        return self._graphs.run((k, count, diversity), select, *inputs)

    def decide(self, features: np.ndarray, decision: str) -> np.ndarray:
        """Bool [images, tags] by one of a ranker's decision rules."""
        rule, features = self.decisions[decision], np.asarray(features, np.float32)
        return self._graphs.run(decision, lambda batch: rule(batch, self.scorer(batch)), features)

    def get_config(self) -> dict[str, Any]:
        parts = {"scorer": self.scorer, "selector": self.selector, "decisions": dict(self.decisions)}
        return {
            "format": FORMAT,
            "parts": {name: keras.saving.serialize_keras_object(part) for name, part in parts.items()},
            "feature_count": self.feature_count,
            "feature_source": self.feature_source and self.feature_source.to_config(),
            "about": self.about,
            "keyed_by_bytes": self.keyed_by_bytes,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Tagger":
        parts = keras.saving.deserialize_keras_object(config["parts"])
        source = config["feature_source"] and FeatureSource.from_config(config["feature_source"])
        tagger = cls(
            **parts, feature_count=config["feature_count"], feature_source=source, about=config["about"]
        )
        tagger.keyed_by_bytes = config.get("keyed_by_bytes", True)  # as every model of format 1 is
        return tagger


class _Graphs:
    """Functions of a batch, each traced once; a plain object, so that Keras does not try to save them."""

    def __init__(self) -> None:
        self._traced: dict[object, Any] = {}
        self._tracing = threading.Lock()

    def run(self, key: object, function: Callable[..., Any], *inputs: Any) -> Any:
        with self._tracing:
            if key not in self._traced:
                shapes = [(None, *each.shape[1:]) if each.ndim else () for each in inputs]
                specs = [tf.TensorSpec(shape, each.dtype) for shape, each in zip(shapes, inputs, strict=True)]
                traced = compiled(function, *specs)
                traced.get_concrete_function()
                self._traced[key] = traced
        return tf.nest.map_structure(lambda tensor: tensor.numpy(), self._traced[key](*inputs))
