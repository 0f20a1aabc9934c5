"""The whole-photo embeddings of a large library, read quickly enough to search it."""

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from tqdm import tqdm

from d2ia_tf.backbones.backbone import Backbone
from d2ia_tf.backbones.cache import Cache, file_stamp
from d2ia_tf.backbones.embedding import embed_photos, photo_stamp, stamp_without_sidecar
from d2ia_tf.errors import InputError

_PHOTOS_PER_QUERY = 500
_KEPT_LISTINGS = 64  # A walk comes back to the folders above the one that it is in.


def whole_embeddings(
    backbone: Backbone,
    photos: Iterable[Path],
    cache: Cache,
    on_error: Callable[[InputError], None],
    embed_new: bool = True,
) -> Iterator[tuple[list[Path], np.ndarray]]:
    """Yields groups of photos with their float16 embeddings [photos, width]: the known ones, then the new."""
    stamp_of, remaining = _stamper(cache), iter(photos)
    new: dict[Path, bytes] = {}
    while group := list(itertools.islice(remaining, _PHOTOS_PER_QUERY)):
        known = cache.wholes.get_many(stamps := list(map(stamp_of, group)))
        new |= {photo: stamp for photo, stamp in zip(group, stamps, strict=True) if stamp not in known}
        rows = np.frombuffer(b"".join(known.get(stamp, b"") for stamp in stamps), "<f2")
        yield (
            list(itertools.compress(group, map(known.__contains__, stamps))),
            rows.reshape(-1, backbone.width),
        )
    if not embed_new:
        new = {photo: stamp for photo, stamp in new.items() if cache.digests.get(stamp)}
    embedded = embed_photos(backbone, new, cache)
    for photo, row in tqdm(embedded, "new photos", len(new), unit="photo", disable=None if new else True):
        if isinstance(row, InputError):
            on_error(row)
        else:
            cache.wholes.put(new[photo], row.astype("<f2").tobytes())
            yield [photo], row.astype("<f2")[None]


def _stamper(cache: Cache) -> Callable[[Path], bytes]:
    """Gives `photo_stamp`, or nothing for a missing photo, but reads a sidecar only once it has changed."""
    sidecars_in = functools.lru_cache(_KEPT_LISTINGS)(_sidecar_stamps)

    def stamp_of(photo: Path) -> bytes:
        folder, name = str(photo)[: -len(photo.name)], photo.name
        try:
            stamp = stamp_without_sidecar(photo)
            sidecars, name = sidecars_in(folder), name.lower()
            if not (beside := sidecars.get(name, b"") + sidecars.get(name.rpartition(".")[0], b"")):
                return stamp
            if not (remembered := cache.digests.get(key := stamp + beside)):
                cache.digests.put(key, remembered := photo_stamp(photo))
            return remembered
        except (OSError, InputError):
            return b""

    return stamp_of


def _sidecar_stamps(folder: str) -> dict[str, bytes]:
    """By the sidecars' names, in lower case and without `.xmp`."""
    stamps: dict[str, bytes] = {}
    with os.scandir(folder or ".") as entries:
        for entry in entries:
            if (name := entry.name.lower()).endswith(".xmp"):
                with suppress(OSError):
                    stamps[name[:-4]] = b"%b/%b" % (stamps.get(name[:-4], b""), file_stamp(entry))
    return stamps
