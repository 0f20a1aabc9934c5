"""Keeping the notices of TensorFlow's and LiteRT's C++ sides off the terminal."""

import importlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_turn = threading.RLock()


@contextmanager
def without_stderr() -> Iterator[None]:
    """For the start-up notices that no log level reaches, which would bury our one-line errors."""
    with _turn, Path(os.devnull).open("wb") as nowhere:
        stderr = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def load_tensorflow() -> None:
    with without_stderr():
        importlib.import_module("tensorflow").config.list_physical_devices()  # which looks for CUDA
