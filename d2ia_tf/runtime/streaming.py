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
from d2ia_tf.photos.finding import find_photos
from d2ia_tf.runtime.bans import Bans
from d2ia_tf.runtime.records import Record, Request, TaggerSpec

Photo = PathLike | bytes
Images = Photo | Iterable[Photo] | np.ndarray | Iterable[np.ndarray] | Iterable[Iterable[float]]
OnError = Callable[[InputError], None]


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
    model: Model, photos_or_features: Any, request: Request, on_error: OnError | None = None
) -> Iterator[Record]:
    """Bad arguments raise at the call. An unreadable photo is skipped if `on_error` takes its error."""
    spec = model.spec
    given = [photos_or_features] if isinstance(photos_or_features, str | os.PathLike) else photos_or_features
    given = list(given) if isinstance(given, Iterator) else given
    if len(given) == 0:
        return iter(())
    bans = Bans(spec.tags, spec.ancestors, request.exclude)
    rows: Iterator[_Row]
    if isinstance(next(iter(given)), str | os.PathLike):
        rows = _photo_rows(model, find_photos(given), bans, request, on_error or raise_error)
    elif request.untagged:
        raise InputError("only photos can be untagged, not rows of features")
    else:
        features = np.atleast_2d(np.asarray(given))
        check_features(features)
        spec.check_width(features.shape[1], "the features have")
        rows = (_Row(number, row, bans.excluded) for number, row in enumerate(features))
    return _records(model, spec, rows, request)


def _photo_rows(
    model: Model, photos: Iterable[Path], bans: Bans, request: Request, on_error: OnError
) -> Iterator[_Row]:
    spec = model.spec
    if spec.feature_source is None:
        reason = (
            "the DIA authors did not release the PCA that made its features"
            if spec.about.get("paper_features")
            else "it was trained on given features, and does not know how they were made"
        )
        raise InputError(f"this model cannot tag photos: {reason}; give it features (--features)")
    engine = "int8" if request.precision == "int8" else model.tower_engine
    photos = _without_keywords(photos, on_error) if request.untagged else photos
    for photo, row in spec.feature_source.features(photos, request.backbone, engine):
        if isinstance(row, InputError):
            on_error(row)
        else:
            yield _Row(str(photo), row, bans.of_photo(photo))


def _without_keywords(photos: Iterable[Path], on_error: OnError) -> Iterator[Path]:
    from d2ia_tf.photos.keywords import read_keywords  # Here, since it brings Exiv2.

    for photo in photos:
        try:
            if not read_keywords(photo).tags:
                yield photo
        except InputError as error:
            on_error(error)


def _records(model: Model, spec: TaggerSpec, rows: Iterator[_Row], request: Request) -> Iterator[Record]:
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
