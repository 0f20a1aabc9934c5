"""The paper's data sets from their photos, with the authors' rows, labels and paths."""

import logging
import shutil
from pathlib import Path

import numpy as np
from scipy import sparse

from d2ia_tf.data.authors import download
from d2ia_tf.data.authors.dia_assets import load_dia_assets
from d2ia_tf.data.authors.photo_rows import photo_rows
from d2ia_tf.data.prepare import Labelling
from d2ia_tf.errors import InputError, reading
from d2ia_tf.photos.finding import find_photos

# IAPRTC-12's archive has a small copy of each photo under the same name, in a folder beside this one.
_FULL_SIZE = "images"
_log = logging.getLogger(__name__)


def unpacked(archive: Path, folder: Path) -> Path:
    """`archive` itself if it is a folder; or else `folder`, where it is unpacked once."""
    if archive.is_dir():
        return archive
    if not folder.exists():
        _log.info("Unpacking %s into %s.", archive, folder)
        draft = folder.with_name(f".{folder.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        try:
            with reading(archive, "a tar or zip archive"):
                archive.stat()
                safely = {} if archive.suffix == ".zip" else {"filter": "data"}
                shutil.unpack_archive(archive, draft, **safely)  # type: ignore[arg-type]
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder


def papers_labelling(name: str, folder: Path, assets: Path | None = None) -> Labelling:
    found = load_dia_assets(assets or download.fetch(download.STRUCTURES[name]), name=name, features=False)
    if not found.vocabulary.vectors.any():
        raise InputError(
            f"{assets}: lacks the tag similarity, S_psd_gloVe_{name}.mat or {name}_Theta_and_SP.mat"
        )
    labels = {"train": found.train_labels, "test": found.test_labels}
    rows = {split: photo_rows(name, split, assets) for split in labels}
    for split, its in rows.items():
        if len(its) != len(labels[split]):
            raise InputError(f"{assets}: has {len(labels[split]):,} {split} rows, and the paper {len(its):,}")
    photos = sorted(
        find_photos([folder], quiet=True), key=lambda photo: photo.parent.parent.name == _FULL_SIZE
    )
    on_disk = {photo.stem: photo.relative_to(folder).as_posix() for photo in photos}
    images = tuple(on_disk.get(Path(row).name, f"{row}.jpg") for its in rows.values() for row in its)
    is_here = np.array([Path(row).name in on_disk for its in rows.values() for row in its])
    if not is_here.any():
        raise InputError(f"{folder}: holds none of the photos of {name}, such as {images[0]}")
    if len(missing := np.flatnonzero(~is_here)):
        _log.warning(
            "Warning: leaving out %d rows without a photo, such as %s.", len(missing), images[missing[0]]
        )
    splits = np.repeat(list(rows), list(map(len, rows.values())))
    completed = sparse.csr_array(np.vstack(list(labels.values())))
    kept = np.flatnonzero(is_here)
    names = tuple(images[row] for row in kept)
    return Labelling(found.vocabulary, completed[kept], names, splits[kept], kept, is_completed=True)
