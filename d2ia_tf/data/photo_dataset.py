"""From a folder of photos to a `Dataset`."""

import logging
import unicodedata
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from d2ia_tf.backbones.extraction import extract_features
from d2ia_tf.backbones.pretrained import DEFAULT_BACKBONE
from d2ia_tf.data.dataset import Dataset
from d2ia_tf.data.prepare import Labelling
from d2ia_tf.data.readers.tag_files import Relations, TaggedImage
from d2ia_tf.errors import InputError
from d2ia_tf.photos.finding import find_photos
from d2ia_tf.photos.keywords import read_keywords

_log = logging.getLogger(__name__)


def read_keyword_table(folder: Path) -> tuple[list[TaggedImage], Relations]:
    """The photos that have keywords, and the hierarchy of their hierarchical ones."""
    _check_folder(folder)
    edges: set[tuple[str, str]] = set()
    table, untagged = [], 0
    for photo in tqdm(find_photos([folder]), "keywords", unit="photo", disable=None):
        try:
            keywords = read_keywords(photo)
        except InputError as error:
            _log.warning("Skipped %s", error)
            continue
        if keywords.tags:
            table.append(TaggedImage(photo.relative_to(folder).as_posix(), tuple(sorted(keywords.tags))))
        untagged += not keywords.tags
        edges.update(keywords.edges)
    if not table:
        raise InputError(
            f"{folder}: none of its {untagged:,} photos has keywords; give their tags with --tags"
        )
    if untagged:
        _log.info("Leaving out %d photos that have no keywords.", untagged)
    return table, Relations(f"the keywords in {folder}", sorted(edges))


def dataset_of_photos(
    name: str,
    labelling: Labelling,
    folder: Path,
    backbone: str | None,
    size: int | None,
    width: int,
    cache: Path | None,
) -> Dataset:
    """A photo that is missing or cannot be read is named and left out."""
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
    return replace(dataset, feature_source=source, photo_folder=str(folder.resolve()))


def _check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")


def names_on_disk(folder: Path, images: tuple[str, ...]) -> tuple[str, ...]:
    """A list made on Windows or macOS may differ from the files in its slashes, case or form of accents."""

    def loosely(name: str) -> str:
        return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()

    missing = {image for image in images if not (folder / image).exists()}
    alike: dict[str, list[str]] = {}
    for photo in find_photos([folder] if missing else []):
        name = photo.relative_to(folder).as_posix()
        alike.setdefault(loosely(name), []).append(name)
    found = {image: names[0] for image in missing if len(names := alike.get(loosely(image), [])) == 1}
    return tuple(found.get(image, image) for image in images)
