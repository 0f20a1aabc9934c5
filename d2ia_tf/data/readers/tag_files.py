"""The tags file and the hierarchy file."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass, field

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


@dataclass(frozen=True)
class Relations:
    source: str = ""
    parents: list[tuple[str, str]] = field(default_factory=list)  # (child, parent)
    synonyms: list[tuple[str, str]] = field(default_factory=list)


def read_tags(path: PathLike) -> list[TaggedImage]:
    rows = list(read_rows(path, ("image", "tags")))
    if not any(row.cells["tags"] for row in rows):
        raise InputError(f"{path}: has no tagged image below its header")
    _refuse_comma_lists(rows)
    has_splits = any(row.cells.get("split") for row in rows)
    table = []
    first_place: dict[str, str] = {}
    group_split: dict[str, str | None] = {}
    for row in rows:
        image, group = row.cells["image"], clean_tag(row.cells.get("group", ""))
        if not image:
            raise InputError(f"{row.place}: names no image")
        if first_place.setdefault(image, row.place) != row.place:
            raise InputError(f"{row.place}: {image!r} is already in {first_place[image]}; give it one row")
        split = _SPLIT_NAMES.get(clean_tag(row.cells["split"])) if has_splits else None
        if has_splits and split is None:
            raise InputError(f"{row.place}: split is {row.cells['split']!r}; use {', '.join(SPLITS)}")
        if group and group_split.setdefault(group, split) != split:
            raise InputError(f"{row.place}: group {group!r} is in both {group_split[group]} and {split}")
        tags = sorted({from_text(clean_tag(tag)) for tag in row.cells["tags"].split(";")} - {""})
        table.append(TaggedImage(image, tuple(tags), split, group))
    return table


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
