"""Reads MATLAB files of versions 5 and 7.3."""

import warnings
from pathlib import Path
from typing import Any

import lazy_loader

from d2ia_tf.errors import reading

pymatreader = lazy_loader.load("pymatreader")  # It imports SciPy and HDF5, which `tag` never needs.


def read_mat(path: Path, shown_as: object = None) -> dict[str, Any]:
    with reading(shown_as or path, "a MATLAB file"), warnings.catch_warnings():
        path.stat()  # pymatreader's own error for a missing file is a plain OSError.
        warnings.simplefilter("ignore")  # They are about variables that we do not read.
        variables = pymatreader.read_mat(path)
    return {name: value for name, value in variables.items() if not name.startswith("__")}
