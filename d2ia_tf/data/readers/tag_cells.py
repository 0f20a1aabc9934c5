"""The `tags` cells of a tags file, where `;` separates tags, `|` makes a path, and a comma is text."""

import logging
from collections.abc import Sequence

from d2ia_tf.data.readers.spreadsheet import Row, from_text
from d2ia_tf.errors import InputError
from d2ia_tf.semantics.names import TagSet, clean_tag, common_spellings, is_path, names_in, tag_key

_log = logging.getLogger(__name__)


def read_tag_cells(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    """Each row's tags, sorted. They keep their case in a file that has a path, else they are lower case."""
    typed = [[from_text(tag.strip()) for tag in row.cells["tags"].split(";")] for row in rows]
    every = [tag for tags in typed for tag in tags]
    uses_semicolons = len(every) > len(rows)
    known = TagSet(every)
    # A last semicolon is how a person says that a doubtful cell is meant as it stands.
    unmarked = [(row, tags) for row, tags in zip(rows, typed, strict=True) if tags[-1]]
    _check_commas(unmarked, known, uses_semicolons)
    lone = [(row, tags[0]) for row, tags in unmarked if len(tags) == 1]
    _check_bars(lone, known, uses_semicolons)
    _check_next_column(lone, known, uses_semicolons)
    if not any(map(is_path, known)):
        return [tuple(sorted({from_text(clean_tag(tag)) for tag in tags} - {""})) for tags in typed]
    spellings = common_spellings(every)
    return [tuple(sorted({spellings[tag_key(tag)] for tag in tags if tag_key(tag)})) for tags in typed]


def _check_commas(rows: list[tuple[Row, list[str]]], known: TagSet, uses_semicolons: bool) -> None:
    doubtful = [(row, tag, len(tags)) for row, tags in rows for tag in tags if "," in tag]
    for row, tag, count in doubtful:
        are_tags = [part in known for part in tag.split(",")]
        if not uses_semicolons or (any if count == 1 else all)(are_tags) or tag.endswith(","):
            raise InputError(
                f"{row.place}: separate tags with ';', not ','; if {tag!r} is one tag, end the cell with ';'"
            )
    for row, tag, _ in doubtful[:1]:
        _log.warning("%s: %r is read as one tag, since only ';' separates tags.", row.place, tag)


def _check_bars(rows: list[tuple[Row, str]], known: TagSet, uses_semicolons: bool) -> None:
    """In a list, unlike in a tree, a name that follows a bar also comes first somewhere."""
    roots = TagSet(names_in(tag)[0] for tag in known)
    paths = [(row, tag) for row, tag in rows if is_path(tag)]
    for row, tag in paths:
        if any(name in roots for name in TagSet(names_in(tag)) - names_in(tag)[:1]):
            raise InputError(
                f"{row.place}: separate tags with ';', not '|'; if {tag!r} is one tag with its parents, "
                "end the cell with ';'"
            )
    for row, tag in [] if uses_semicolons else paths[:1]:
        _log.warning("%s: %r is read as one tag with its parents; ';' separates tags.", row.place, tag)


def _check_next_column(rows: list[tuple[Row, str]], known: TagSet, uses_semicolons: bool) -> None:
    """A second tag that was typed without quotes lands in the column after `tags`."""
    if not rows:
        return
    columns = list(rows[0][0].cells)
    column = next(iter(columns[columns.index("tags") + 1 :]), None)
    if column in (None, "image", "split", "person"):
        return
    spilt = [
        row for row, tag in rows if row.cells[column] in known and tag_key(row.cells[column]) != tag_key(tag)
    ]
    if not spilt:
        return
    place, cell = spilt[0].place, spilt[0].cells[column]
    doubt = f"{place}: {cell!r} is in the column {column!r}, but looks like a second tag"
    if not uses_semicolons and not all(row.cells[column] for row, _ in rows):
        raise InputError(
            f"{doubt}; put the tags in one cell, separated by ';', or end the tags cell with ';'"
        )
    _log.warning("%s; it is not read as one.", doubt)
