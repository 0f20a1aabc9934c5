"""Loading TensorFlow without its start-up notices."""

import importlib
import os
from pathlib import Path


def load_tensorflow() -> None:
    """Its C++ side prints them before it reads its log level, and they would bury our one-line errors."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        importlib.import_module("tensorflow")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
