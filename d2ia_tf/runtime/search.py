"""Finding photos by a phrase or by a photo, through their cached embeddings. It needs no TensorFlow."""

import heapq
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypedDict

import numpy as np

from d2ia_tf.backbones.cache import open_cache
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.pretrained import SIGLIP2
from d2ia_tf.backbones.whole_embeddings import whole_embeddings
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.photos.finding import Patterns, find_photos
from d2ia_tf.runtime import folder_model
from d2ia_tf.runtime.opening import StoredTagger, open_model
from d2ia_tf.runtime.records import Request
from d2ia_tf.runtime.streaming import OnError, raise_error, stream_records

DEFAULT_TOP = 20
_log = logging.getLogger(__name__)


class Match(TypedDict):
    image: str
    score: float


def find(
    folder: PathLike | Iterable[PathLike],
    phrase: str | None = None,
    *,
    like: PathLike | bytes | None = None,
    top: int = DEFAULT_TOP,
    backbone: PathLike = SIGLIP2,
    skip: Patterns = (),
    on_error: OnError | None = None,
) -> list[Match]:
    """The `top` photos of `folder` that best match `phrase`, or that look most `like` a photo; best first.

    A score is the cosine of two embeddings or, for a tag that was taught in the folder, that tag's score.
    Photos that are not in the cache yet are embedded. An unreadable one raises, unless `on_error` is given:
    then that gets the error, and the photo is skipped.
    """
    if (phrase is None) == (like is None):
        raise InputError("give either a phrase or a photo to look like")
    if top < 1:
        raise InputError(f"top must be 1 or more; got {top}")
    folders = [folder] if isinstance(folder, str | os.PathLike) else list(folder)
    if next(find_photos(folders, skip=skip), None) is None:
        raise InputError(f"{', '.join(map(str, folders))}: holds no photos")
    photos = find_photos(folders, skip=skip)
    learned = folder_model.model_for(folders, quiet=True) if phrase else None
    if phrase and learned and (taught := folder_model.taught_tags(learned).meant_by(phrase)):
        _log.info("Searching with what was learned of %s in %s.", taught[0], learned.parents[1])
        scored = _chances(photos, learned, taught[0], None if backbone == SIGLIP2 else backbone, on_error)
    else:
        wanted = (phrase or "") if like is None else like if isinstance(like, bytes) else Path(like)
        scored = Search(FeatureSource.of_regions(backbone)).scores(photos, wanted, on_error)
    # The photo that was asked with is no find, so one more is kept in its place.
    best = heapq.nsmallest(top + 1, scored, key=lambda found: (-found[1], str(found[0])))
    others = [
        found for found in best if not (isinstance(like, str | os.PathLike) and found[0].samefile(like))
    ]
    return [Match(image=str(photo), score=round(score, 4)) for photo, score in others[:top]]


def _chances(
    photos: Iterator[Path], model: Path, tag: str, backbone: PathLike | None, on_error: OnError | None
) -> Iterator[tuple[Path, float]]:
    """A photo for which the tag was rejected has no score, and is left out."""
    request = Request(backbone=backbone, all_scores=True)
    records = stream_records(open_model(StoredTagger(model), request), photos, request, on_error)
    return ((Path(str(each["image"])), each["scores"][tag]) for each in records if tag in each["scores"])


class Search:
    def __init__(self, source: FeatureSource, backbone: PathLike | None = None) -> None:
        self._source, self._backbone = source, backbone

    def scores(
        self,
        photos: Iterable[Path],
        wanted: str | Path | bytes,
        on_error: OnError | None = None,
        embed_new: bool = True,
    ) -> Iterator[tuple[Path, float]]:
        """Each photo's cosine with a phrase or a photo, in no set order; or only the cached photos'."""
        network = self._source.load_backbone(self._backbone)
        direction = self._query(wanted)
        with open_cache(network.cache_name()) as cache:
            for group, rows in whole_embeddings(network, photos, cache, on_error or raise_error, embed_new):
                rows = rows.astype(np.float32)
                # Unlike a BLAS product, einsum adds in the same order however many rows there are.
                cosines = np.einsum("pw,w->p", rows, direction) / np.sqrt(np.einsum("pw,pw->p", rows, rows))
                yield from zip(group, cosines.tolist(), strict=True)

    def _query(self, wanted: str | Path | bytes) -> np.ndarray:
        if isinstance(wanted, str):
            if not wanted.strip():
                raise InputError("the phrase to search for is empty")
            return self._source.embed_texts([wanted.strip()], self._backbone)[0]
        whole = FeatureSource(self._source.backbone, self._source.size, self._source.checksum)
        ((_, row),) = whole.features([wanted], self._backbone)
        if isinstance(row, InputError):
            raise row
        return row / np.linalg.norm(row)
