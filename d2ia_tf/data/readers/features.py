"""Reads feature tables, with one image per row, from `.npy`, `.mat` or delimited text."""

from pathlib import Path
from typing import Any

import numpy as np

from d2ia_tf.data.readers.matlab import read_mat
from d2ia_tf.data.readers.spreadsheet import read_text
from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike

ROWS_PER_BLOCK = 4096


def read_features(path: PathLike, shown_as: object = None) -> np.ndarray:
    """Returns finite numbers [images, features]. A `.npy` file is memory-mapped."""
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
    elif path.suffix.lower() in (".npz", ".h5", ".hdf5", ".pt", ".pkl", ".parquet"):
        raise InputError(f"{source}: features must be .npy, .mat or text; save the array with numpy.save")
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
    lines = [line.rstrip(",; \t") for line in read_text(path).splitlines() if line.strip(',; \t"')]
    if not lines:
        raise InputError(f"{source}: is empty")
    # With a semicolon or a tab, a comma is a decimal mark, and is refused as part of a number.
    delimiter = next((mark for mark in (";", ",\t", "\t", ",") if mark in lines[0].strip()), " ")[0]
    with reading(source, "numbers with decimal points, and no title or header"):
        features = np.loadtxt(lines, np.float32, None, delimiter.strip() or None, quotechar='"', ndmin=2)
    # pandas adds these numbers unless it is told not to.
    if (features[1:] != features[1:].round()).any():
        for numbers, which in (
            (features[0], "row numbers the columns"),
            (features[:, 0], "column numbers the rows"),
        ):
            if len(numbers) > 4 and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all():
                raise InputError(f"{source}: its first {which}; save it without them")
    return features
