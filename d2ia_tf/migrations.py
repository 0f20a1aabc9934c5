"""What only the files of earlier releases need. Nothing here imports TensorFlow."""

import hashlib
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import numpy as np


def keys_of_bytes(features: np.ndarray) -> np.ndarray:
    """The keys of the random draws of a format 1 model, and of a format 2 model without a backbone."""
    digests = (hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in features)
    return np.frombuffer(b"".join(digests), "<i8")


def format_1_features(cache: Path, photo: Path) -> bytes:
    """What a format 1 cache holds for `photo`, if that is unchanged since. It knew photos by their path."""
    with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(cache)) as database:
        status = photo.stat()
        key = os.fsencode(photo.resolve()), f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        for (raw,) in database.execute("SELECT raw FROM features WHERE photo = ? AND stamp = ?", key):
            return raw
    return b""
