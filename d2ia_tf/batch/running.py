"""`d2ia batch` and its Python forms."""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import fsspec
import pyarrow as pa
from tqdm import tqdm

from d2ia_tf.batch.results import Results, batches_of
from d2ia_tf.batch.shards import find_shards, samples_in, url_of
from d2ia_tf.batch.spark import tag_on_spark, use_given_gpu
from d2ia_tf.batch.worker import Job, Outcome, tag_samples, tag_shard
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.runtime.bans import excluded_names
from d2ia_tf.runtime.opening import StoredTagger, WordTagger
from d2ia_tf.runtime.records import Request
from d2ia_tf.runtime.shipped import EVERYDAY

_OPTIONS_OF_RESULTS = ("k", "subsets", "seed", "diversity", "min_score", "exclude", "all_scores")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BatchSummary:
    tagged: int  # shards, in this run
    skipped: int  # shards that had a result already
    images: int
    bad_images: int  # rows with an error
    bad_shards: list[str]  # why each has no result


def tag_shards(
    shards: PathLike | Iterable[PathLike],
    out: PathLike,
    model: PathLike = EVERYDAY,
    *,
    spark: str | None = None,
    embeddings: bool = False,
    column: str | None = None,
    language: str | None = None,
    **options: Any,
) -> BatchSummary:
    """Tags WebDataset tars and Parquet files, and writes `NAME.parquet` into `out` for each that has none.

    `shards` are files, folders or patterns, by path or fsspec URL. `spark` is a master, such as "local[4]".
    `embeddings` keeps those too. The `options` are those of `Tagger.tag`.
    """
    job = job_of(StoredTagger(model, language), Request(**options), column)
    return run_job(job, [shards] if isinstance(shards, str | os.PathLike) else shards, out, spark, embeddings)


def arrow_tagger(
    model: PathLike = EVERYDAY, *, column: str | None = None, language: str | None = None, **options: Any
) -> Callable[[Iterable[pa.RecordBatch]], Iterator[pa.RecordBatch]]:
    """A function for `DataFrame.mapInArrow`, from rows with image bytes to rows of `RESULT_SCHEMA`.

    Each executor must be able to open `model`. The `options` are those of `Tagger.tag`.
    """
    return partial(_tag_batches, job_of(StoredTagger(model, language), Request(**options), column))


def job_of(tagger: StoredTagger | WordTagger, request: Request, column: str | None) -> Job:
    """Reads now what an executor could not, and makes it fit to be a key."""
    names = excluded_names(request.exclude)
    backbone = request.backbone and os.fspath(request.backbone)
    tagger = replace(tagger, words=tuple(tagger.words)) if isinstance(tagger, WordTagger) else tagger
    return Job(tagger, replace(request, exclude=tuple(sorted(names)), backbone=backbone), column)


def run_job(
    job: Job, given: Iterable[PathLike], out: PathLike, spark: str | None, embeddings: bool
) -> BatchSummary:
    shards, (_, source) = find_shards(os.fspath(each) for each in given), job.open()
    if embeddings and source.regions == 1:
        raise InputError("only a model on SigLIP 2, such as everyday, can keep its embeddings")
    url = url_of(*fsspec.url_to_fs(os.fspath(out)))
    results = Results(url, _digest(job, embeddings), source.checksum if embeddings else None)
    missing = results.missing(shards)
    if spark and missing:
        found: Iterable[Outcome] = tag_on_spark(spark, job, results, missing)
    else:
        found = map(partial(tag_shard, job, results), tqdm(missing, "shards", unit="shard", disable=None))
    outcomes = []
    for outcome in found:
        outcomes.append(outcome)
        if outcome.error:
            _log.warning("Skipped %s", outcome.error)
    results.clear_drafts(shard.name for shard in shards)
    bad = [outcome.error for outcome in outcomes if outcome.error]
    images, bad_images = (sum(getattr(each, name) for each in outcomes) for name in ("images", "bad_images"))
    return BatchSummary(len(missing) - len(bad), len(shards) - len(missing), images, bad_images, bad)


def _tag_batches(job: Job, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    use_given_gpu()
    return batches_of(tag_samples(job, samples_in(batches, job.column, "the data frame")))


def _digest(job: Job, embeddings: bool) -> str:
    """Of all that decides a result, but for rounding."""
    options = [getattr(job.request, name) for name in _OPTIONS_OF_RESULTS]
    parts = [job.tagger.fingerprint(), options, job.request.precision == "int8", job.column, embeddings]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
