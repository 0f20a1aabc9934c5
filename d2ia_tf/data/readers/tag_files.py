"""Reads the tags file and the hierarchy file."""

import difflib
import logging
import posixpath
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from d2ia_tf.data.readers.keyword_list import keyword_list_relations, parse_keyword_list
from d2ia_tf.data.readers.spreadsheet import (
    NoHeaderError,
    Row,
    is_missing_value,
    read_rows,
    read_text,
    unescape_formula,
)
from d2ia_tf.data.readers.tag_cells import read_image_cell, read_tag_cells
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.semantics.names import TagSet, clean_tag, is_path, lineage, path_edges, tag_key, tidy_tag

SPLITS = ("train", "validation", "test")
HIERARCHY_COLUMNS = ("tag", "relation", "other")
_SPLIT_NAMES = {name: name for name in SPLITS} | {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "testing": "test",
}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TaggedImage:
    image: str
    tags: tuple[str, ...]
    split: str | None = None
    group: str = ""
    people: tuple[tuple[str, ...], ...] = ()  # each person's tags, in the order of their rows


@dataclass(frozen=True)
class Relations:
    source: str = ""
    parents: list[tuple[str, str]] = field(default_factory=list)  # (child, parent)
    synonyms: list[tuple[str, str]] = field(default_factory=list)

    def __or__(self, other: "Relations") -> "Relations":
        source = " with ".join(part.source for part in (self, other) if part.parents or part.synonyms)
        return Relations(
            source, list(dict.fromkeys(self.parents + other.parents)), self.synonyms + other.synonyms
        )


def tree_of(table: Iterable[TaggedImage], source: object) -> Relations:
    """Returns the parents that the tags' own paths give."""
    return Relations(str(source), sorted(path_edges({tag for row in table for tag in row.tags})))


def read_tags(path: PathLike) -> list[TaggedImage]:
    """Returns one entry per image, with the tags of all its rows and the ancestors in their paths."""
    rows = read_rows(path, ("image", "tags"))
    tags_by_row = read_tag_cells(rows) if rows else []
    if not any(tags_by_row):
        raise InputError(f"{path}: has no tagged image below its header")
    has_splits = any(row.cells.get("split") for row in rows)
    has_people = any(row.cells.get("person") for row in rows)
    table: dict[str, TaggedImage] = {}
    first_place: dict[tuple[str, str], str] = {}
    group_split: dict[str, str | None] = {}
    first_spelling: dict[str, Row] = {}
    for row, tags in zip(rows, tags_by_row, strict=True):
        image, group = read_image_cell(row.cells["image"]), clean_tag(row.cells.get("group", ""))
        group = "" if is_missing_value(group) else group
        person = clean_tag(row.cells.get("person", ""))
        if not image:
            raise InputError(f"{row.place}: names no image")
        same = first_spelling.setdefault(posixpath.normpath(plain_path(image)), row)
        if same.cells["image"] != row.cells["image"]:
            raise InputError(
                f"{row.place}: {image!r} is a duplicate: it is already in {same.place}, "
                f"as {same.cells['image']!r}"
            )
        if has_people and not person:
            raise InputError(f"{row.place}: names no person, as other rows do")
        if (first := first_place.setdefault((image, person), row.place)) != row.place:
            whose = f"person {row.cells['person']!r} for " if person else ""
            raise InputError(f"{row.place}: {whose}{image!r} is already in {first}; give it one row")
        split = _SPLIT_NAMES.get(clean_tag(row.cells["split"])) if has_splits else None
        if has_splits and split is None:
            raise InputError(f"{row.place}: split is {row.cells['split']!r}; use {', '.join(SPLITS)}")
        if group and group_split.setdefault(group, split) != split:
            raise InputError(f"{row.place}: group {group!r} is in both {group_split[group]} and {split}")
        implied = {*tags, *(upper for tag in tags for upper in lineage(tag)[:-1])}
        entry = TaggedImage(image, tuple(sorted(implied)), split, group, (tags,) if has_people else ())
        table[image] = _joined(table[image], entry, row) if image in table else entry
    return list(table.values())


def plain_path(image: str) -> str:
    """Normalises slashes and accents, which differ in lists made on Windows or macOS."""
    return unicodedata.normalize("NFC", image).replace("\\", "/")


def _joined(earlier: TaggedImage, entry: TaggedImage, row: Row) -> TaggedImage:
    for name in ("split", "group"):
        if getattr(earlier, name) != getattr(entry, name):
            raise InputError(
                f"{row.place}: {entry.image!r} has the {name} {getattr(entry, name)!r} here, "
                f"and {getattr(earlier, name)!r} in an earlier row"
            )
    return replace(
        earlier, tags=tuple(sorted({*earlier.tags, *entry.tags})), people=earlier.people + entry.people
    )


def read_hierarchy(
    path: PathLike, known: Collection[str] | None = None, *, allow_unknown: bool = False
) -> Relations:
    """Reads a CSV file or Lightroom's keyword list, and spells its names as the `known` tags do.

    A name may be the end of a path. An unknown name in a CSV file is refused, unless `allow_unknown` is set.
    In a keyword list it is skipped, since such a list covers a whole library.
    """
    tags = None if known is None else TagSet(known)
    try:
        rows = read_rows(path, HIERARCHY_COLUMNS)
    except NoHeaderError as error:
        return _read_keyword_list(path, tags, error)
    relations = Relations(str(path))
    for row in rows:
        relation = clean_tag(row.cells["relation"])
        if not relation and not clean_tag(row.cells["other"]):
            continue
        if relation not in ("parent", "synonym"):
            raise InputError(f"{row.place}: relation is {row.cells['relation']!r}; use parent or synonym")
        tag, other = (_tag_named(row, column, tags, allow_unknown) for column in ("tag", "other"))
        (relations.parents if relation == "parent" else relations.synonyms).append((tag, other))
    return relations


def _tag_named(row: Row, column: str, known: TagSet | None, allow_unknown: bool) -> str:
    name = unescape_formula(row.cells[column])
    if not tag_key(name):
        raise InputError(f"{row.place}: the column {column!r} names no tag")
    meant = known.meant_by(name) if known else []
    if len(meant) == 1:
        return meant[0]
    if known is None or allow_unknown:
        return tidy_tag(name) if is_path(name) else clean_tag(name)
    if meant:
        raise InputError(
            f"{row.place}: {name!r} may be {' or '.join(map(repr, sorted(meant)))}; give its path"
        )
    close = difflib.get_close_matches(tag_key(name), sorted(map(tag_key, known)), n=1)
    hint = f" (did you mean {known.spelling(close[0])!r}?)" if close else ""
    raise InputError(f"{row.place}: unknown tag {clean_tag(name)!r}{hint}; no image has it")


def _read_keyword_list(path: PathLike, known: TagSet | None, no_header: InputError) -> Relations:
    text = read_text(path)
    if not any(line.startswith("\t") or is_path(line) for line in text.splitlines() if line.strip()):
        raise InputError(f"{no_header}, and it is no keyword list indented by tabs")
    relations = Relations(str(path), *keyword_list_relations(parse_keyword_list(text, path), known))
    if not relations.parents and not relations.synonyms:
        _log.warning("%s: this keyword list relates none of the tags.", path)
    return relations
