"""From one shard to its result. It knows no engine, and loads a model once in each process."""

import functools
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from d2ia_tf.backbones.cache import pack_regions, unpack_regions
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.batch.results import Results, Row
from d2ia_tf.batch.shards import EMBEDDING, Embedded, Sample, Shard, ShardError, read_shard
from d2ia_tf.errors import InputError
from d2ia_tf.runtime.opening import StoredTagger, WordTagger, open_model
from d2ia_tf.runtime.records import Request
from d2ia_tf.runtime.streaming import Model, stream_records

_open_once = functools.lru_cache(2)(lambda tagger, request, _: open_model(tagger, request))


@dataclass(frozen=True)
class Job:
    tagger: StoredTagger | WordTagger
    request: Request
    column: str | None = None

    def open(self) -> tuple[Model, FeatureSource]:
        model = _open_once(self.tagger, self.request, repr(self.tagger.fingerprint()))
        if model.spec.feature_source is None:
            raise InputError("this model was trained on given features, and cannot tag photos")
        return model, model.spec.feature_source


class Outcome(NamedTuple):
    shard: Shard
    images: int = 0
    bad_images: int = 0
    error: str | None = None  # why the shard has no result


def tag_shard(job: Job, results: Results, shard: Shard) -> Outcome:
    counts: Counter[bool] = Counter()

    def counted(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            counts["error" in row] += 1
            yield row

    try:
        results.write(shard, counted(tag_samples(job, read_shard(shard, job.column), bool(results.backbone))))
    except ShardError as error:
        return Outcome(shard, error=str(error))
    return Outcome(shard, counts.total(), counts[True])


def tag_samples(job: Job, samples: Iterable[Sample], keep_embeddings: bool = False) -> Iterator[Row]:
    """A row for each sample, in order. One that cannot be tagged has an `error`."""
    model, source = job.open()
    waiting: deque[Row] = deque()

    def readable() -> Iterator[np.ndarray]:
        for key, features in _features(samples, model, source, job.request):
            if isinstance(features, InputError):
                waiting.append({"key": key, "error": str(features)})
                continue
            waiting.append({"key": key})
            if keep_embeddings:
                waiting[-1][EMBEDDING] = pack_regions(features.reshape(source.regions, -1))
            yield features

    for record in stream_records(model, readable(), job.request):
        while "error" in waiting[0]:
            yield waiting.popleft()
        yield waiting.popleft() | {"subsets": record["subsets"], "scores": record["scores"]}
    yield from waiting


def _features(
    samples: Iterable[Sample], model: Model, source: FeatureSource, request: Request
) -> Iterator[tuple[str, np.ndarray | InputError]]:
    ahead: deque[Sample] = deque()

    def photos() -> Iterator[bytes]:
        """A sample that needs no tower passes as empty bytes, which keeps the order and the memory flat."""
        for sample in samples:
            ahead.append(sample)
            yield sample.content if isinstance(sample.content, bytes) else b""

    # The cache takes 63 kB for an image, and a shard is read only once.
    for _, features in source.features(
        photos(), request.backbone, model.tower_engine, request.precision, cached=False
    ):
        key, content = ahead.popleft()
        if isinstance(content, Embedded):
            if content.backbone != source.checksum or source.regions == 1:
                raise InputError(
                    "these embeddings are not from this model's backbone; tag the images themselves"
                )
            yield key, unpack_regions(content.packed, source.embedding_width, source.regions).ravel()
        else:
            yield key, content if isinstance(content, InputError) else features
