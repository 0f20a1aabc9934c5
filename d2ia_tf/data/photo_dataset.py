"""Makes a `Dataset` from a folder of photos."""

import logging
import os
from dataclasses import replace
from pathlib import Path, PurePosixPath

from tqdm import tqdm

from d2ia_tf.backbones.extraction import extract_features
from d2ia_tf.backbones.pretrained import DEFAULT_BACKBONE
from d2ia_tf.data.dataset import Dataset
from d2ia_tf.data.prepare import Labelling
from d2ia_tf.data.readers.tag_files import Relations, TaggedImage, plain_path, tree_of
from d2ia_tf.errors import InputError
from d2ia_tf.photos.finding import find_photos
from d2ia_tf.photos.keywords import read_keywords
from d2ia_tf.photos.kinds import is_file
from d2ia_tf.semantics.names import common_spellings, lineage, tag_key

_log = logging.getLogger(__name__)


def read_keyword_table(folder: Path) -> tuple[list[TaggedImage], Relations]:
    """Returns the photos that have keywords, in their most used spellings, and the keywords' hierarchy."""
    _check_folder(folder)
    given: dict[Path, tuple[str, tuple[str, ...]]] = {}
    untagged = 0
    for photo in tqdm(find_photos([folder]), "keywords", unit="photo", disable=None):
        try:
            assigned = read_keywords(photo).assigned
        except InputError as error:
            _log.warning("Skipped %s", error)
            continue
        if assigned:
            # A photo that links reach twice would be in two splits.
            given.setdefault(photo.resolve(), (photo.relative_to(folder).as_posix(), assigned))
        untagged += not assigned
    spellings = common_spellings(tag for _, tags in given.values() for tag in tags)
    table = [
        TaggedImage(
            image, tuple(sorted({spellings[tag_key(upper)] for tag in tags for upper in lineage(tag)}))
        )
        for image, tags in given.values()
    ]
    if not table:
        raise InputError(
            f"{folder}: none of its {untagged:,} photos has keywords; give their tags with --tags"
        )
    if untagged:
        _log.info("Leaving out %d photos that have no keywords.", untagged)
    return table, tree_of(table, f"the keywords in {folder}")


def dataset_of_photos(
    name: str,
    labelling: Labelling,
    folder: Path,
    backbone: str | None,
    size: int | None,
    width: int,
    cache: Path | None,
) -> Dataset:
    """Computes the features. A photo that is missing or cannot be read is logged and left out."""
    _check_folder(folder)
    labelling = replace(labelling, images=names_on_disk(folder, labelling.images))
    photos = [folder / image for image in labelling.images]
    if not any(photo.is_file() for photo in photos):
        raise InputError(f"{folder}: holds none of the tagged images, such as {labelling.images[0]!r}")

    train = labelling.splits == "train"
    features, source, skipped = extract_features(
        photos, train, backbone=backbone or DEFAULT_BACKBONE, size=size, width=width, cache=cache
    )
    for error in skipped.values():
        _log.warning("Skipped %s", error)
    dataset = labelling.with_features(name, features, list(skipped))
    return replace(dataset, feature_source=source, photo_folder=_place_of(folder))


def with_photos(dataset: Dataset, folder: Path) -> Dataset:
    """For features that were made elsewhere, so that reports can show the photos and `learn` can use them."""
    _check_folder(folder)
    shown = replace(dataset, images=names_on_disk(folder, dataset.images), photo_folder=_place_of(folder))
    if not shown.has_photos():
        raise InputError(f"{folder}: does not hold {dataset.images[0]!r}, the first of the tagged images")
    return shown


def _place_of(folder: Path) -> str:
    return str(folder.resolve() if ".." in folder.parts else folder.absolute())


def _check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")


def names_on_disk(folder: Path, images: tuple[str, ...]) -> tuple[str, ...]:
    """Returns each image's path relative to `folder`, or its given name if it is not there.

    A given name may differ from the file's in case, or start with the path to `folder`, as `tag` prints it.
    """
    found = {image: _exact_name(folder, image) for image in images}
    if missing := [image for image, name in found.items() if name is None]:
        alike: dict[str, list[str]] = {}
        for photo in find_photos([folder], everything=True, quiet=True):
            name = photo.relative_to(folder).as_posix()
            alike.setdefault(plain_path(name).strip().casefold(), []).append(name)
        root = plain_path(folder.resolve().name).casefold()
        for image in missing:
            parts = PurePosixPath(plain_path(image).casefold()).parts
            tails = ("/".join(parts[at:]) for at in range(len(parts)) if not at or parts[at - 1] == root)
            found[image] = next((alike[tail][0] for tail in tails if len(alike.get(tail, [])) == 1), None)
    first: dict[tuple[int, str], str] = {}
    for image, on_disk in found.items():
        if on_disk is not None:
            real = (folder / on_disk).resolve()
            if (same := first.setdefault((real.stat().st_ino, str(real).casefold()), image)) != image:
                raise InputError(f"{folder}: {image!r} is a duplicate of {same!r}; give the photo one row")
    return tuple(found[image] or image for image in images)


def _exact_name(folder: Path, image: str) -> str | None:
    if not Path(image).is_absolute() and ".." not in Path(image).parts and is_file(folder / image):
        return image
    for path in (folder / image, Path(image)):
        real = Path(os.path.realpath(path.parent), path.name)
        if is_file(real) and real.is_relative_to(folder.resolve()):
            return real.relative_to(folder.resolve()).as_posix()
    return image if is_file(folder / image) else None
