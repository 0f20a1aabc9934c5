"""What a person has said of their photos: in keywords, in a review, or in a tags file."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from tqdm import tqdm

from d2ia_tf.data.photo_dataset import names_on_disk
from d2ia_tf.data.readers.tag_files import read_tags
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.photos.decisions import read_decisions
from d2ia_tf.photos.finding import Patterns, find_photos
from d2ia_tf.photos.keywords import read_keywords
from d2ia_tf.semantics.names import TagSet, common_spellings

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Example:
    """`keywords` describe the whole photo, so one that is missing counts a little against its tag.

    `accepted` and `rejected` say nothing about other tags. `suggested` awaits a decision.
    """

    photo: Path
    keywords: tuple[str, ...] = ()
    accepted: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    suggested: tuple[str, ...] = ()
    group: str = ""
    people: tuple[str, ...] = ()  # the names of its face regions, and of `PersonInImage`
    finished: bool = False  # a review left no suggestion undecided

    @property
    def tags(self) -> tuple[str, ...]:
        return self.keywords + self.accepted

    @property
    def is_reviewed(self) -> bool:
        return bool(self.accepted or self.rejected)

    @property
    def teaches(self) -> bool:
        return bool(self.keywords) or self.is_reviewed

    def without(self, unwanted: TagSet) -> Self:
        parts = {"keywords": self.keywords, "accepted": self.accepted, "rejected": self.rejected}
        kept: dict[str, Any] = {
            name: tuple(tag for tag in tags if tag not in unwanted) for name, tags in parts.items()
        }
        return replace(self, **kept)


def read_example(photo: Path) -> Example:
    decisions, found = read_decisions(photo), read_keywords(photo)
    keywords = tuple(TagSet(found.assigned) - decisions.accepted)
    return Example(
        photo,
        keywords,
        decisions.accepted,
        decisions.rejected,
        decisions.suggested,
        people=found.people,
        finished=decisions.finished,
    )


def read_examples(folder: Path, tags_file: PathLike | None = None, skip: Patterns = ()) -> list[Example]:
    """One for every photo. A tags file replaces all keywords, and decisions still count."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    listed = _listed_examples(folder, tags_file) if tags_file else {}
    examples = []
    for photo in tqdm(
        dict.fromkeys([*listed, *find_photos([folder], skip=skip)]), "keywords", unit="photo", disable=None
    ):
        try:
            if not listed:
                examples.append(read_example(photo))
            elif example := listed.get(photo, Example(photo)):
                examples.append(replace(read_example(photo), keywords=example.keywords, group=example.group))
        except InputError as error:
            _log.warning("Skipped %s", error)
    return examples


def tags_of(examples: Iterable[Example]) -> list[str]:
    """Each tag that they have, and its ancestors, in its most used spelling."""
    spellings = common_spellings(tag for example in examples for tag in example.tags)
    return [spellings[key] for key in sorted(spellings)]


def _listed_examples(folder: Path, tags_file: PathLike) -> dict[Path, Example | None]:
    """None stands for a photo that the file keeps for testing."""
    table = read_tags(tags_file)
    photos = [folder / name for name in names_on_disk(folder, tuple(row.image for row in table))]
    if not any(photo.is_file() for photo in photos):
        raise InputError(f"{folder}: holds none of the tagged images, such as {table[0].image!r}")
    if held_out := sum(row.split == "test" for row in table):
        _log.info("Leaving out the %d photos of the test split.", held_out)
    return {
        photo: None if row.split == "test" else Example(photo, row.tags, group=row.group)
        for photo, row in zip(photos, table, strict=True)
    }
