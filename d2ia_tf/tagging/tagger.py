"""The saved, self-contained model: features or photos in, tag subsets out."""

import hashlib
import io
import itertools
import json
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.data.readers.features import check_features
from d2ia_tf.dpp.compiling import compiled
from d2ia_tf.dpp.randomness import streams
from d2ia_tf.dpp.sampler import check_k
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike, whole_file
from d2ia_tf.photos.decoding import find_photos
from d2ia_tf.semantics.vocabulary import Vocabulary
from d2ia_tf.tagging.loading import FORMAT, load_model
from d2ia_tf.tagging.records import Record, Request
from d2ia_tf.tagging.scorer import Scorer
from d2ia_tf.tagging.selectors import Selector

_BATCH = 64  # always padded to this, so that rounding cannot make a result depend on its neighbours


@keras.saving.register_keras_serializable(package="d2ia_tf")
class Tagger(keras.Model):
    """A scorer and a selector, with what is needed to make their features. Calling it gives the scores.

    `about` says how it was trained: its method, recipe, seed and data set.
    """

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

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.scorer.probability(features)

    @staticmethod
    def load(path: PathLike | None = None) -> "Tagger":
        """Without a path, the tagger that comes with the package."""
        if path is None:
            with resources.as_file(resources.files("d2ia_tf.checkpoints") / "corel5k.keras") as bundled:
                return Tagger.load(bundled)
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

    def tag(
        self,
        photos_or_features: Any,
        k: int = 3,
        *,
        subsets: int = 3,
        seed: int = 0,
        diversity: float | None = None,
        min_score: float = 0.0,
        decision: str | None = None,
        backbone: str | None = None,
    ) -> list[Record]:
        """A record per photo (files or folders) or per row of features; see `stream` for large folders.

        Each has up to `subsets` different subsets of at most `k` tags, best first; their union; and its
        tags' scores. `decision` names a ranker's rule, which gives one set of any size instead. `backbone`
        is a folder that holds the backbone's weights.
        """
        options: dict[str, Any] = {"subsets": subsets, "seed": seed, "diversity": diversity}
        options |= {"min_score": min_score, "decision": decision, "backbone": backbone}
        return list(self.stream(photos_or_features, k, **options))

    def stream(
        self,
        photos_or_features: Any,
        k: int = 3,
        *,
        subsets: int = 3,
        seed: int = 0,
        diversity: float | None = None,
        min_score: float = 0.0,
        decision: str | None = None,
        backbone: str | None = None,
        on_error: Callable[[InputError], None] | None = None,
    ) -> Iterator[Record]:
        """As `tag`, in constant memory. An unreadable photo is skipped if `on_error` takes its error."""
        request = Request(k, subsets, seed, diversity, min_score, decision)
        self._check(request)
        given = (
            [photos_or_features] if isinstance(photos_or_features, str | os.PathLike) else photos_or_features
        )
        given = list(given) if isinstance(given, Iterator) else given
        rows: Iterator[tuple[str | int, np.ndarray]]
        if len(given) == 0:
            return iter(())
        if isinstance(next(iter(given)), str | os.PathLike):
            rows = self._photo_features(given, backbone, on_error)
        else:
            features = np.atleast_2d(np.asarray(given))
            check_features(features)
            self.check_width(features.shape[1], "the features have")
            rows = enumerate(features)
        batches: Iterator[list[Any]] = iter(lambda: list(itertools.islice(rows, _BATCH)), [])
        return (record for batch in batches for record in self._records(batch, request))

    def check_width(self, feature_count: int, subject: str) -> None:
        if feature_count != self.feature_count:
            raise InputError(f"{subject} {feature_count} columns, and the model takes {self.feature_count}")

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

        check_k(k, len(self.vocabulary))
        self._check_diversity(diversity)
        inputs = (tf.TensorSpec([], tf.int64), tf.TensorSpec([None], tf.int64))
        graph = self._graphs.get((k, count, diversity), select, self.feature_count, *inputs)
        return graph(features, np.int64(seed), keys.astype(np.int64)).numpy()

    def decide(self, features: np.ndarray, decision: str) -> np.ndarray:
        """Bool [images, tags] by one of a ranker's decision rules."""
        rule = self.decisions[decision]
        graph = self._graphs.get(decision, lambda batch: rule(batch, self.scorer(batch)), self.feature_count)
        return graph(features).numpy()

    def _check(self, request: Request) -> None:
        check_k(request.k, len(self.vocabulary))
        self._check_diversity(request.diversity)
        if request.decision is not None and request.decision not in self.decisions:
            known = ", ".join(self.decisions) or "none, as only rankers such as lsep have them"
            raise InputError(f"unknown decision rule {request.decision!r}; this model has {known}")

    def _check_diversity(self, diversity: float | None) -> None:
        if diversity is not None and not self.selector.takes_diversity:
            raise InputError(
                f"a {self.about.get('method')} model has no diversity setting; d2ia-plus has one"
            )
        if diversity is not None and not 0 <= diversity <= 1:
            raise InputError(f"diversity must be from 0 to 1; got {diversity}")

    def _photo_features(
        self, paths: Iterable[PathLike], backbone: str | None, on_error: Callable[[InputError], None] | None
    ) -> Iterator[tuple[str, np.ndarray]]:
        if self.feature_source is None:
            reason = (
                "the DIA authors did not release the PCA that made its features"
                if self.about.get("paper_features")
                else "it was trained on given features, and does not know how they were made"
            )
            raise InputError(f"this model cannot tag photos: {reason}; give it features (--features)")
        for photo, raw in self.feature_source.features(find_photos(paths), backbone):
            if not isinstance(raw, InputError):
                yield str(photo), raw
            elif on_error is None:
                raise raw
            else:
                on_error(raw)

    def _records(self, batch: list[tuple[str | int, np.ndarray]], request: Request) -> Iterator[Record]:
        features = np.zeros((_BATCH, self.feature_count), np.float32)
        features[: len(batch)] = [row for _, row in batch]
        scores = self._graphs.get("scores", self.call, self.feature_count)(features).numpy()
        found: Iterable[Any]
        if request.decision is None:
            # Keyed by content, so that a result depends on neither the name nor the place of its image.
            digests = b"".join(hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in features)
            count = self.selector.count_for(request.subsets)
            found = self.subsets(
                features, np.frombuffer(digests, "<i8"), request.k, count, request.seed, request.diversity
            )
        else:
            found = [[np.flatnonzero(row)] for row in self.decide(features, request.decision)]
        for (image, _), subsets, its_scores in zip(batch, found, scores, strict=False):
            yield request.record(image, subsets, its_scores, self.vocabulary.tags)

    def get_config(self) -> dict[str, Any]:
        parts = {"scorer": self.scorer, "selector": self.selector, "decisions": dict(self.decisions)}
        return {
            "format": FORMAT,
            "parts": {name: keras.saving.serialize_keras_object(part) for name, part in parts.items()},
            "feature_count": self.feature_count,
            "feature_source": self.feature_source and self.feature_source.to_config(),
            "about": self.about,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Tagger":
        parts = keras.saving.deserialize_keras_object(config["parts"])
        source = config["feature_source"] and FeatureSource.from_config(config["feature_source"])
        return cls(
            **parts, feature_count=config["feature_count"], feature_source=source, about=config["about"]
        )


class _Graphs:
    """Functions of features, each traced once; a plain object, so that Keras does not try to save them."""

    def __init__(self) -> None:
        self._traced: dict[object, Any] = {}

    def get(self, key: object, function: Callable[..., Any], feature_count: int, *more: tf.TensorSpec) -> Any:
        if key not in self._traced:
            self._traced[key] = compiled(function, tf.TensorSpec([None, feature_count], tf.float32), *more)
        return self._traced[key]
