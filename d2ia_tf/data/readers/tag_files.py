"""The tags file and the hierarchy file."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from d2ia_tf.data.dataset import SPLITS
from d2ia_tf.data.readers.spreadsheet import Row, from_text, read_rows
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.semantics.names import clean_tag

_SPLIT_NAMES = {name: name for name in SPLITS} | {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "testing": "test",
}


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


def read_tags(path: PathLike) -> list[TaggedImage]:
    """An entry per image. With a `person` column an image has a row per person, and its tags are their union."""
    rows = list(read_rows(path, ("image", "tags")))
    if not any(row.cells["tags"] for row in rows):
        raise InputError(f"{path}: has no tagged image below its header")
    _refuse_comma_lists(rows)
    has_splits = any(row.cells.get("split") for row in rows)
    has_people = any(row.cells.get("person") for row in rows)
    table: dict[str, TaggedImage] = {}
    first_place: dict[tuple[str, str], str] = {}
    group_split: dict[str, str | None] = {}
    for row in rows:
        image, group = row.cells["image"], clean_tag(row.cells.get("group", ""))
        person = clean_tag(row.cells.get("person", ""))
        if not image:
            raise InputError(f"{row.place}: names no image")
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
        tags = tuple(sorted({from_text(clean_tag(tag)) for tag in row.cells["tags"].split(";")} - {""}))
        entry = TaggedImage(image, tags, split, group, (tags,) if has_people else ())
        table[image] = _joined(table[image], entry, row) if image in table else entry
    return list(table.values())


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


def _refuse_comma_lists(rows: list[Row]) -> None:
    if any(";" in row.cells["tags"] for row in rows):
        return
    if listed := next((row for row in rows if "," in row.cells["tags"]), None):
        raise InputError(
            f"{listed.place}: separate tags with ';', not ','; "
            f"if {listed.cells['tags']!r} is one tag, end it with ';'"
        )


def read_hierarchy(path: PathLike, known: Collection[str]) -> Relations:
    relations = Relations(str(path))
    for row in read_rows(path, ("tag", "relation", "other")):
        tag, relation, other = (clean_tag(row.cells[name]) for name in ("tag", "relation", "other"))
        if not relation and not other:
            continue
        if relation not in ("parent", "synonym"):
            raise InputError(f"{row.place}: relation is {row.cells['relation']!r}; use parent or synonym")
        for name in (tag, other):
            if name not in known:
                close = difflib.get_close_matches(name, sorted(known), n=1)
                hint = f" (did you mean {close[0]!r}?)" if close else ""
                raise InputError(f"{row.place}: unknown tag {name!r}{hint}; no image has it")
        (relations.parents if relation == "parent" else relations.synonyms).append((tag, other))
    return relations
