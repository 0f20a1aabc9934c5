"""Reads CSV as spreadsheets save it, and escapes cells that a spreadsheet would run as formulas."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.semantics.names import clean_tag

_HEADER_SEARCH_LINES = 20
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_MISSING = re.compile(
    r"nan|n/?a|<na>|null|none|\\n"  # from pandas, R and databases
    r"|#(n/[ad]|nv|div/0!|(name|nom)\?|(ref|value|num|null|spill|calc|error|bezug|wert|valeur)!)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Row:
    place: str  # the file and the line, for messages
    cells: dict[str, str]  # by column, stripped


@dataclass(frozen=True)
class Table:
    columns: list[str]
    delimiter: str
    rows: list[Row]


class NoHeaderError(InputError):
    """The file does not have the columns that were asked for."""


def escape_formula(cell: str) -> str:
    """Adds an apostrophe where a spreadsheet would run the cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def is_missing_value(cell: str) -> bool:
    """Whether the cell is what programs write for "no value", such as `NaN` or `#N/A`."""
    return bool(_MISSING.fullmatch(cell))


def read_text(path: PathLike) -> str:
    """Reads UTF-8 or UTF-16. Other encodings cannot be told apart, so they are refused."""
    with reading(path, "text"):
        content = Path(path).read_bytes()
    advice = 'save it as plain text in UTF-8 ("CSV UTF-8" in a spreadsheet)'
    not_text = InputError(f"{path}: is a workbook, a document or binary data, not plain text; {advice}")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        not_utf8 = InputError(f"{path}, line {line}: is not UTF-8 text; {advice}")
        raise not_text if b"\0" in content else not_utf8 from error
    if "\0" in text or text.startswith("{\\rtf"):
        raise not_text
    return io.StringIO(text, newline=None).read()


def read_table(path: PathLike, required: Sequence[str]) -> Table:
    """Reads the non-blank rows below the first line that names all the `required` columns."""
    lines = io.StringIO(read_text(path)).readlines()
    start, delimiter, header = _find_header(path, lines, required)
    width = 1 + max(index for index, name in enumerate(header) if name)
    rows = []
    for place, cells in _records(path, lines, start + 1, delimiter):
        if not any(cells) or [clean_tag(cell) for cell in cells] == header:
            continue
        if any(cells[width:]):
            raise InputError(
                f"{place}: has more cells than the header; put quotes around a cell that holds {delimiter!r}"
            )
        named = {name: cell for name, cell in itertools.zip_longest(header, cells, fillvalue="") if name}
        if broken := [name for name in required if "\n" in named[name]]:
            raise InputError(f"{place}: the {broken[0]} cell {named[broken[0]][:60]!r} has a line break")
        rows.append(Row(place, named))
    return Table(header, delimiter, rows)


def read_rows(path: PathLike, required: Sequence[str]) -> list[Row]:
    return read_table(path, required).rows


def _records(path: PathLike, lines: list[str], start: int, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    first = start
    try:
        for cells in reader:
            end = start + reader.line_num
            # A stray quote is harmless within one line. Over several, it would swallow the rows between.
            if end > first + 1:
                unpadded = (re.sub('" +', '"', line) for line in lines[first:end])
                list(csv.reader(unpadded, reader.dialect, strict=True))
            yield f"{path}, line {first + 1}", [cell.strip() for cell in cells]
            first = end
    except csv.Error as error:
        raise InputError(f"{path}, line {first + 1}: has an opening quote that is not closed") from error


def _find_header(path: PathLike, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """Returns the header's line index, the delimiter that gives it the `required` columns, and its names."""
    for (index, line), delimiter in itertools.product(enumerate(lines[:_HEADER_SEARCH_LINES]), ",;\t|"):
        place = f"{path}, line {index + 1}"
        with reading(place, "CSV"):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        header = [clean_tag(cell) for cell in cells]
        if set(required) <= set(header):
            if twice := [name for name in header if name and header.count(name) > 1]:
                raise InputError(f"{place}: has two columns named {twice[0]!r}")
            if header[-1].endswith((",", ";")):
                raise InputError(
                    f"{place}: has both {delimiter!r} and {header[-1][-1]!r} between cells, "
                    f"as when a spreadsheet splits at the wrong mark; open the original with {delimiter!r}"
                )
            return index, delimiter, header
    raise NoHeaderError(
        f"{path}: none of the first {_HEADER_SEARCH_LINES} lines is a header with the columns "
        + ", ".join(required)
    )
