"""CSV as spreadsheets save it, and CSV that is safe to open in one."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from d2ia_tf.data.readers.file_kinds import kind_of
from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.semantics.names import clean_tag

_HEADER_SEARCH_LINES = 20
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Row:
    """`cells` has every named column of the header, stripped; `place` is for messages."""

    place: str
    cells: dict[str, str]


@dataclass(frozen=True)
class Table:
    columns: list[str]
    delimiter: str
    rows: list[Row]


class NoHeaderError(InputError):
    """The file is not the table that was asked for."""


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula. `read_rows` takes the apostrophe off again."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def read_text(path: PathLike) -> str:
    advice = 'is not UTF-8 text; save it as UTF-8 ("CSV UTF-8" in a spreadsheet)'
    with reading(path, "text"):
        if kind := kind_of(Path(path)):
            raise InputError(f"{path}: is not text, but {kind}")
        try:
            text = Path(path).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: {advice}") from error
    if "\0" in text:  # UTF-16 without its mark
        raise InputError(f"{path}: {advice}")
    return text


def read_table(path: PathLike, required: Sequence[str]) -> Table:
    """The non-blank rows below the first line that names all the `required` columns."""
    lines = io.StringIO(read_text(path)).readlines()
    start, delimiter, header = _find_header(path, lines, required)
    return Table(header, delimiter, list(_rows(path, lines, required, start, delimiter, header)))


def read_rows(path: PathLike, required: Sequence[str]) -> list[Row]:
    return read_table(path, required).rows


def _rows(
    path: PathLike, lines: list[str], required: Sequence[str], start: int, delimiter: str, header: list[str]
) -> Iterator[Row]:
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    while True:
        first_line = reader.line_num + 1
        place = f"{path}, line {start + 1 + first_line}"
        with reading(place, "CSV"):
            cells = next(reader, None)
        if cells is None:
            return
        cells = [from_text(cell.strip()) for cell in cells]
        if not any(cells) or [clean_tag(cell) for cell in cells] == header:
            continue
        pairs = list(itertools.zip_longest(header, cells, fillvalue=""))
        if any(cell and not name for name, cell in pairs[_last_named(header) :]):
            raise InputError(
                f"{place}: has more cells than the header; put quotes around a cell that holds {delimiter!r}"
            )
        if any("\n" in cell for name, cell in pairs if name in required):
            raise InputError(f"{place}: a cell runs over several lines; is a closing quote missing?")
        yield Row(place, {name: cell for name, cell in pairs if name})


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _last_named(header: list[str]) -> int:
    return max(index for index, name in enumerate(header) if name)


def _find_header(path: PathLike, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for (index, line), delimiter in itertools.product(enumerate(lines[:_HEADER_SEARCH_LINES]), ",;\t|"):
        with reading(f"{path}, line {index + 1}", "CSV"):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        header = [clean_tag(cell) for cell in cells]
        if set(required) <= set(header):
            if twice := [name for name in header if name and header.count(name) > 1]:
                raise InputError(f"{path}, line {index + 1}: has two columns named {twice[0]!r}")
            if header[-1].endswith((",", ";")):
                raise InputError(
                    f"{path}, line {index + 1}: has both {delimiter!r} and {header[-1][-1]!r} between cells, "
                    f"as when a spreadsheet splits at the wrong mark; open the original with {delimiter!r}"
                )
            return index, delimiter, header
    raise NoHeaderError(
        f"{path}: none of the first {_HEADER_SEARCH_LINES} lines is a header with the columns "
        + ", ".join(required)
    )
