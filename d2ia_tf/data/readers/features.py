"""Feature tables: `.npy`, `.mat` or delimited text, an image per row."""

from pathlib import Path
from typing import Any

import numpy as np

from d2ia_tf.data.readers.matlab import read_mat
from d2ia_tf.data.readers.spreadsheet import read_text
from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike

ROWS_PER_BLOCK = 4096


def read_features(path: PathLike, shown_as: object = None) -> np.ndarray:
    """A checked [images, features] table. A `.npy` file is mapped, not loaded."""
    path = Path(path)
    source = shown_as or path
    if path.suffix.lower() == ".npy":
        with reading(source, "a NumPy array"):
            features = np.load(path, mmap_mode="r")
    elif path.suffix.lower() == ".mat":
        tables = [value for value in read_mat(path).values() if isinstance(value, np.ndarray)]
        if len(tables) != 1:
            raise InputError(f"{source}: must hold one dense matrix, and holds {len(tables)}")
        features = np.atleast_2d(tables[0])
    else:
        features = _read_delimited(path, source)
    check_features(features, source)
    return features


def check_features(features: Any, source: object = "features") -> None:
    if len(features.shape) != 2 or 0 in features.shape or features.dtype.kind not in "fiub":
        raise InputError(
            f"{source}: must be numbers of shape [images, features]; got {features.dtype} {features.shape}"
        )
    for start in range(0, len(features), ROWS_PER_BLOCK):
        block = features[start : start + ROWS_PER_BLOCK]
        bad = ~(np.abs(block) <= np.finfo(np.float32).max)
        if bad.any():
            row, column = np.argwhere(bad)[0]
            raise InputError(
                f"{source}, row {start + row + 1}, column {column + 1}: "
                f"is {block[row, column]}, and features must be finite"
            )


def _read_delimited(path: Path, source: object) -> np.ndarray:
    lines = [
        (number, line.rstrip(",; \t"))
        for number, line in enumerate(read_text(path).splitlines(), 1)
        if line.strip(',; \t"')
    ]
    if not lines:
        raise InputError(f"{source}: is empty")
    first = lines[0][1]
    if ", " not in first and "," in first and any(mark in first for mark in ";\t"):
        raise InputError(f"{source}, line {lines[0][0]}: has decimal commas; save it with decimal points")
    delimiter = next((mark for mark in ",;" if mark in first), None)
    features = np.empty((len(lines), len(first.split(delimiter))), np.float32)
    for row, (number, line) in zip(features, lines, strict=True):
        cells = line.replace('"', "").split(delimiter)
        if len(cells) != len(row):
            raise InputError(
                f"{source}, line {number}: has {len(cells)} values, and line {lines[0][0]} has {len(row)}; "
                "features are numbers only, with no title or header"
            )
        try:
            row[:] = cells
        except ValueError as error:
            raise InputError(
                f"{source}, line {number}: {error}; features are numbers only, with no title or header"
            ) from error
    # What pandas writes unless it is told not to. Whole numbers among fractions give it away.
    if features[1:].size and (features[1:] != features[1:].round()).any():
        if _counts_up(first.split(delimiter)):
            raise InputError(f"{source}, line {lines[0][0]}: numbers the columns; features have no header")
        if _counts_up([line.split(delimiter, 1)[0] for _, line in lines]):
            raise InputError(f"{source}: its first column numbers the rows; save it without that column")
    return features


def _counts_up(cells: list[str]) -> bool:
    numbers = [cell.strip('" ') for cell in cells]
    runs = (list(map(str, range(start, start + len(cells)))) for start in (0, 1))
    return len(cells) > 4 and numbers in runs
