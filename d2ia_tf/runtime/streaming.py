"""From photos or features to records, whichever engine runs the model. It needs no TensorFlow."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from d2ia_tf.backbones.tower import Engine
from d2ia_tf.data.readers.features import check_features
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.photos.decisions import was_tagged
from d2ia_tf.photos.finding import find_photos
from d2ia_tf.photos.keywords import read_keywords
from d2ia_tf.runtime.bans import Bans
from d2ia_tf.runtime.records import Record, Request, TaggerSpec

Photo = PathLike | bytes
Images = Photo | Iterable[Photo] | np.ndarray | Iterable[np.ndarray] | Iterable[Iterable[float]]
OnError = Callable[[InputError], None]
_PHOTO_TYPES = (str, os.PathLike, bytes)


class Model(Protocol):
    tower_engine: Engine | None  # None for the backbone's own
    workers: int  # how many batches to answer side by side

    @property
    def spec(self) -> TaggerSpec: ...

    def answer(self, features: np.ndarray, banned: np.ndarray, request: Request) -> dict[str, np.ndarray]:
        """The outputs of `models.answer.answer_graph` for one batch."""


class _Row(NamedTuple):
    image: str | int
    features: np.ndarray
    banned: np.ndarray


def stream_records(
    model: Model, images: Images, request: Request, on_error: OnError | None = None
) -> Iterator[Record]:
    """Yields a record for each image. An unreadable photo is skipped if `on_error` takes its error.

    Bad arguments raise at the call, except inside an iterator: that is read only as the records are.
    """
    spec = model.spec
    given: Any = [images] if isinstance(images, _PHOTO_TYPES) else images
    bans = Bans(spec.tags, spec.ancestors, request.exclude, language=spec.about.get("language"))
    on_error = on_error or raise_error
    if not hasattr(given, "__len__"):
        return _records(model, _lazy_rows(model, iter(given), bans, request, on_error), request)
    if len(given) == 0:
        return iter(())
    if isinstance(next(iter(given)), _PHOTO_TYPES):
        find_photos(path for path in given if not isinstance(path, bytes))  # A missing one raises now.
        return _records(model, _photo_rows(model, given, bans, request, on_error), request)
    return _records(model, _feature_rows(spec, np.atleast_2d(np.asarray(given)), bans, request), request)


def _lazy_rows(
    model: Model, images: Iterator[Any], bans: Bans, request: Request, on_error: OnError
) -> Iterator[_Row]:
    for first in itertools.islice(images, 1):
        every = itertools.chain([first], images)
        if isinstance(first, _PHOTO_TYPES):
            yield from _photo_rows(model, every, bans, request, on_error)
        for number, row in enumerate(every):  # Nothing is left of photos.
            yield from _feature_rows(model.spec, np.asarray(row)[None], bans, request, number)


def _feature_rows(
    spec: TaggerSpec, features: np.ndarray, bans: Bans, request: Request, first: int = 0
) -> Iterator[_Row]:
    if request.untagged or request.new:
        raise InputError("only photos can be untagged or new, not rows of features")
    check_features(features, f"features, from row {first} on" if first else "features")
    spec.check_width(features.shape[1], "the features have")
    return (_Row(number, row, bans.excluded) for number, row in enumerate(features, first))


def _photo_rows(
    model: Model, given: Iterable[Any], bans: Bans, request: Request, on_error: OnError
) -> Iterator[_Row]:
    spec = model.spec
    if spec.feature_source is None:
        reason = (
            "the DIA authors did not release the PCA that made its features"
            if spec.about.get("paper_features")
            else "it was trained on given features, and does not know how they were made"
        )
        raise InputError(f"this model cannot tag photos: {reason}; give it features (--features)")
    positions: deque[int] = deque()  # of the image bytes that await their features

    def photos() -> Iterator[Path | bytes]:
        for position, photo in enumerate(given):
            if not isinstance(photo, _PHOTO_TYPES):
                raise InputError(f"image {position}: is a {type(photo).__name__}, not a path or image bytes")
            if not isinstance(photo, bytes):
                found = find_photos([photo], skip=request.skip) if Path(photo).is_dir() else [Path(photo)]
                yield from _wanted(found, request, on_error)
            elif request.untagged or request.new:
                raise InputError("only photo files can be untagged or new, not image bytes")
            else:
                positions.append(position)
                yield photo

    rows = spec.feature_source.features(photos(), request.backbone, model.tower_engine, request.precision)
    for photo, row in rows:
        image = positions.popleft() if isinstance(photo, bytes) else str(photo)
        if isinstance(row, InputError):
            on_error(InputError(f"image {image}: {row}") if isinstance(photo, bytes) else row)
        else:
            yield _Row(image, row, bans.excluded if isinstance(photo, bytes) else bans.of_photo(photo))


def _wanted(photos: Iterable[Path], request: Request, on_error: OnError) -> Iterator[Path]:
    for photo in photos:
        try:
            if not (request.new and was_tagged(photo)) and not (
                request.untagged and read_keywords(photo).tags
            ):
                yield photo
        except InputError as error:
            on_error(error)


def _records(model: Model, rows: Iterator[_Row], request: Request) -> Iterator[Record]:
    spec = model.spec

    def records_of(batch: list[_Row]) -> list[Record]:
        features = np.zeros((spec.batch, spec.feature_count), np.float32)
        banned = np.zeros((spec.batch, len(spec.tags)), bool)
        for place, row in enumerate(batch):
            features[place], banned[place] = row.features, row.banned
        answer = model.answer(features, banned, request)
        answers = zip(batch, answer["subsets"], answer["scores"], strict=False)
        return [
            request.record(row.image, found, scores, row.banned, spec.tags) for row, found, scores in answers
        ]

    batches: Iterator[list[_Row]] = iter(lambda: list(itertools.islice(rows, spec.batch)), [])
    # The first batch may load or convert the model, which this thread does so that it can be interrupted.
    for batch in itertools.islice(batches, None if model.workers == 1 else 1):
        yield from records_of(batch)
    with ThreadPoolExecutor(model.workers, thread_name_prefix="tag") as pool:
        pending: deque[Future[list[Record]]] = deque()
        for batch in batches:
            pending.append(pool.submit(records_of, batch))
            while pending and (pending[0].done() or len(pending) > model.workers):
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()


def raise_error(error: InputError) -> None:
    raise error
