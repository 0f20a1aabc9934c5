"""Photos and texts through a backbone's cache: only what is missing there reaches a tower."""

import hashlib
import itertools
import logging
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from tqdm import tqdm

from d2ia_tf.backbones.backbone import Backbone
from d2ia_tf.backbones.cache import Cache, file_stamp, pack_regions, unpack_regions
from d2ia_tf.backbones.hardware import core_count, has_gpu_driver
from d2ia_tf.backbones.tower import GPU_BATCH, Tower
from d2ia_tf.errors import InputError, reading
from d2ia_tf.migrations import format_1_features
from d2ia_tf.photos.kinds import is_raw
from d2ia_tf.photos.orientation import sidecar_orientation

Photo = TypeVar("Photo", bound=Path | bytes)  # a file, or the content of one

# Raise one whenever decoding or resizing changes what a backbone sees of such files. They are then decoded
# again, and embedded again only where the pixels differ.
_DECODING, _DECODING_OF_JPEGS_AND_RAWS = 2, 1
_LOOK_AHEAD = 24
_LONGEST_WAIT = 256  # cached photos held back while a batch of new ones fills
_ANNOUNCED_TEXTS = 50
_log = logging.getLogger(__name__)


@dataclass
class _Job(Generic[Photo]):
    """A photo on its way to a `result`: its packed embeddings, or why it has none."""

    photo: Photo
    stamp: bytes = b""
    decoding: Future | None = None
    pixels: np.ndarray | None = None
    digest: bytes = b""
    result: bytes | InputError = b""


def embed_photos(
    backbone: Backbone, photos: Iterable[Photo], cache: Cache, regions: int = 1, tower: Tower | None = None
) -> Iterator[tuple[Photo, np.ndarray | InputError]]:
    """Yields each photo in order, with its first `regions` embeddings in one row, or why it is unreadable."""
    tower = tower or backbone.tower()
    for jobs in _batches(_decoded(backbone, photos, cache, tower.usable_suffixes), tower):
        if new := [job for job in jobs if not job.result]:
            outputs = tower(np.array([job.pixels for job in new]))
            for job, embeddings in zip(new, outputs, strict=True):
                job.result = pack_regions(embeddings)
                cache.photos.put(job.digest + tower.key_suffix, job.result)
                if backbone.regions > 1:
                    cache.wholes.put(job.stamp, embeddings[0].astype("<f2").tobytes())
        for job in jobs:
            if isinstance(job.result, InputError):
                yield job.photo, job.result
            else:
                yield job.photo, unpack_regions(job.result, backbone.width, regions).ravel()


def embed_texts(backbone: Backbone, texts: Sequence[str], cache: Cache) -> np.ndarray:
    """Unit embeddings, float32 [texts, width]. Case and the form of accents make no difference."""
    keys = [unicodedata.normalize("NFC", text).lower().encode(errors="replace") for text in texts]
    known = {key: packed for key in keys if (packed := cache.texts.get(key))}
    if new := [key for key in dict.fromkeys(keys) if key not in known]:
        if announced := len(new) >= _ANNOUNCED_TEXTS:
            _log.info("Embedding %s new texts, once.", f"{len(new):,}")
        embeddings = backbone.embed_texts([key.decode() for key in new])
        progress = tqdm(embeddings, "words", len(new), unit="text", disable=None if announced else True)
        for key, embedding in zip(new, progress, strict=True):
            known[key] = embedding.astype("<f4").tobytes()
            cache.texts.put(key, known[key])
    rows = [np.frombuffer(known[key], "<f4") for key in keys]
    return np.array(rows, np.float32).reshape(len(keys), backbone.width)


def _batches(jobs: Iterator[_Job], tower: Tower) -> Iterator[list[_Job]]:
    """Runs of jobs with at most one batch for the tower."""
    waiting: list[_Job] = []
    new = 0
    for job in jobs:
        waiting.append(job)
        new += not job.result
        if not new or new == tower.batch or len(waiting) == _LONGEST_WAIT:
            yield waiting
            waiting, new = [], 0
    yield waiting


def _decoded(
    backbone: Backbone, photos: Iterable[Photo], cache: Cache, suffixes: list[bytes]
) -> Iterator[_Job]:
    """Jobs that have a result, or else pixels. Threads decode the next photos while the tower works."""
    pool = ThreadPoolExecutor(core_count(), thread_name_prefix="decode")

    def cached(digest: bytes) -> bytes:
        return next(filter(None, (cache.photos.get(digest + suffix) for suffix in suffixes)), b"")

    def start(photo: Photo) -> _Job:
        try:
            # Taken before decoding, so that a photo edited meanwhile is read again next time.
            job = _Job(photo, photo_stamp(photo))
        except InputError as error:
            return _Job(photo, result=error)
        if digest := cache.digests.get(job.stamp):
            job.result = cached(digest)
        if not job.result and cache.format_1 and isinstance(photo, Path) and not sidecar_orientation(photo):
            job.result = format_1_features(cache.format_1, photo)
        if not job.result:
            job.decoding = pool.submit(_decode, backbone, job)
        return job

    started = map(start, photos)
    try:
        ahead = deque(itertools.islice(started, 2 * GPU_BATCH if has_gpu_driver() else _LOOK_AHEAD))
        while ahead:
            job = ahead.popleft()
            ahead.extend(itertools.islice(started, 1))
            if job.decoding:
                job.decoding.result()
            if job.digest:
                cache.digests.put(job.stamp, job.digest)
                job.result = cached(job.digest)
            yield job
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def photo_stamp(photo: Path | bytes) -> bytes:
    """A cheap key that changes whenever the decoded photo may have changed."""
    if isinstance(photo, bytes):
        return b"%d content %b" % (_DECODING, hashlib.sha256(photo).digest())
    with reading(photo, "a photo"):
        stamp = stamp_without_sidecar(Path(photo))
        return b"%b/%d" % (stamp, turn) if (turn := sidecar_orientation(photo)) else stamp


def stamp_without_sidecar(photo: Path) -> bytes:
    is_jpeg_or_raw = photo.name[-5:].lower().endswith((".jpg", ".jpeg")) or is_raw(photo)
    return b"%d %b" % (_DECODING_OF_JPEGS_AND_RAWS if is_jpeg_or_raw else _DECODING, file_stamp(photo))


def _decode(backbone: Backbone, job: _Job) -> None:
    try:
        job.pixels = backbone.decode(job.photo)
        job.digest = hashlib.blake2b(job.pixels.tobytes(), digest_size=16).digest()
    except InputError as error:
        # A fresh error, because the first one's traceback keeps the half-decoded photo in memory.
        job.result = InputError(str(error))
