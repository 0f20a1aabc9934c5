"""MATLAB files of version 5 and 7.3."""

import warnings
from pathlib import Path
from typing import Any

from d2ia_tf.errors import reading


def read_mat(path: Path, shown_as: object = None) -> dict[str, Any]:
    import pymatreader  # slow to import, and most commands never need it

    with reading(shown_as or path, "a MATLAB file"), warnings.catch_warnings():
        path.stat()
        warnings.simplefilter("ignore")  # about variables that we do not read
        variables = pymatreader.read_mat(path)
    return {name: value for name, value in variables.items() if not name.startswith("__")}
