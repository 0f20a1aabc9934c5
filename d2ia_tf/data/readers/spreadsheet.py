"""CSV as spreadsheets save it, and CSV that is safe to open in one."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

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


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula. `read_rows` takes the apostrophe off again."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def read_text(path: PathLike) -> str:
    with reading(path, "text"):
        try:
            return Path(path).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f'{path}, line {line}: is not UTF-8 text; save it as UTF-8 ("CSV UTF-8" in a spreadsheet)'
            ) from error


def read_rows(path: PathLike, required: Sequence[str]) -> Iterator[Row]:
    """Yields the non-blank rows below the first line that names all the `required` columns."""
    lines = io.StringIO(read_text(path)).readlines()
    start, delimiter, header = _find_header(path, lines, required)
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
            return index, delimiter, header
    raise InputError(
        f"{path}: none of the first {_HEADER_SEARCH_LINES} lines is a header with the columns "
        + ", ".join(required)
    )
