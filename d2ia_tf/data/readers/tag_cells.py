r"""Writes and reads the `image` and `tags` cells of a tags file.

In a tags cell, `;` separates tags, `\;` is a semicolon inside a tag, and `|` makes a path. A cell that ends
with `;` is taken literally. In any other, what could have been meant as a separator is refused.
"""

import logging
import re
from collections.abc import Iterable, Sequence

from d2ia_tf.data.readers.spreadsheet import Row, escape_formula, is_missing_value, unescape_formula
from d2ia_tf.errors import InputError
from d2ia_tf.semantics.names import TagSet, clean_tag, common_spellings, is_path, names_in, tag_key

_SEMICOLON = re.compile(r"(?<!\\);")
_OTHER_SEPARATOR = re.compile("[、､；؛]")  # the list comma of Chinese and Japanese, and other semicolons
_COMMA = re.compile("[,，،]")
_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")
_LITERAL = "end the cell with ';'"
_log = logging.getLogger(__name__)


def image_cell(name: str) -> str:
    r"""A byte of a file name that is not UTF-8, such as Latin-1's é, is written as `\udce9`."""
    return escape_formula(name.encode(errors="backslashreplace").decode())


def read_image_cell(cell: str) -> str:
    return _ESCAPED_BYTE.sub(lambda escape: chr(int(escape[1], 16)), unescape_formula(cell))


def join_tags(tags: Iterable[str]) -> str:
    cells = []
    for tag in tags:
        if tag.splitlines() != [tag]:
            raise InputError(f"the tag {tag!r} has a line break, which CSV would change; use --format=jsonl")
        # Each part is escaped, since a spreadsheet that splits at semicolons makes each a cell.
        cell = "\\;".join(map(escape_formula, tag.split(";")))
        cells.append(cell + " " * cell.endswith("\\"))
    return ";".join(cells)


def tags_cell(tags: Sequence[str]) -> str:
    """A cell from which `read_tag_cells` gives back `tags`."""
    cell = join_tags(tags)
    has_marks = _COMMA.search(cell) or _OTHER_SEPARATOR.search(cell) or (len(tags) == 1 and "|" in cell)
    is_doubtful = has_marks or cell.endswith(" ") or any(map(is_missing_value, tags))
    return cell + ";" * bool(is_doubtful)


def read_tag_cells(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    """Returns each row's tags, sorted. They become lower case unless the file has a path."""
    typed = [_split(row.cells["tags"]) for row in rows]
    unmarked = [(row, tags) for row, tags in zip(rows, typed, strict=True) if tags[-1]]
    missing = [(row, tag) for row, tags in unmarked for tag in tags if is_missing_value(tag)]
    for row, tag in missing[:1]:
        _log.warning("%s: %r is read as no tag; if it is one, %s.", row.place, tag, _LITERAL)
    for _, tags in unmarked:
        tags[:] = [tag for tag in tags if not is_missing_value(tag)]
    every = [tag for tags in typed for tag in tags]
    known = TagSet(every)
    _refuse_other_separators(unmarked, known)
    if not any(";" in row.cells["tags"] for row in rows):
        _refuse_tags_in_next_column(rows, known)
    if not any(map(is_path, known)):
        return [tuple(sorted(set(map(clean_tag, tags)) - {""})) for tags in typed]
    spellings = common_spellings(every)
    return [tuple(sorted({spellings[tag_key(tag)] for tag in tags if tag_key(tag)})) for tags in typed]


def _split(cell: str) -> list[str]:
    """The last tag is empty if the cell is to be taken literally."""
    parts = _SEMICOLON.split(cell)
    if parts[-1]:
        parts = [tag for part in parts for tag in _OTHER_SEPARATOR.split(part)]
    return [";".join(map(unescape_formula, part.strip().split("\\;"))) for part in parts]


def _refuse_other_separators(rows: list[tuple[Row, list[str]]], known: TagSet) -> None:
    roots = TagSet(names_in(tag)[0] for tag in known)
    for row, tags in rows:
        for tag in tags:
            # `Washington, DC;sky` uses semicolons, so its comma is text unless both sides are tags too.
            comma = _COMMA.search(tag)
            if comma and (len(tags) == 1 or all(part in known for part in _COMMA.split(tag) if part)):
                mark, meaning = comma[0], "one tag"
            # In a list, unlike in a tree, a name that follows a bar also comes first somewhere.
            elif len(tags) == 1 and any(name in roots for name in list(TagSet(names_in(tag)))[1:]):
                mark, meaning = "|", "one tag with its parents"
            else:
                continue
            raise InputError(
                f"{row.place}: separate tags with ';', not {mark!r}; if {tag!r} is {meaning}, {_LITERAL}"
            )


def _refuse_tags_in_next_column(rows: Sequence[Row], known: TagSet) -> None:
    """A second tag that was typed without quotes lands in the column after `tags`."""
    columns = [*rows[0].cells, None]
    column = columns[columns.index("tags") + 1]
    if column is None or column in ("image", "split", "person") or all(row.cells[column] for row in rows):
        return
    for row in rows:
        if (cell := row.cells[column]) in known and tag_key(cell) != tag_key(row.cells["tags"]):
            raise InputError(
                f"{row.place}: {cell!r} is in the column {column!r}, but looks like a second tag; "
                "put the tags in one cell, separated by ';', or end a tags cell with ';'"
            )
