"""A backbone's output per photo, kept on disk so that an interrupted run picks up where it stopped."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import platformdirs

from d2ia_tf.errors import InputError

# Raise this whenever decoding or resizing changes what the backbone sees.
_PREPROCESSING = 1


class FeatureCache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def has(self, photo: Path, stamp: str) -> bool:
        query = "SELECT 1 FROM features WHERE photo = ? AND stamp = ?"
        return self._database.execute(query, (_key(photo), stamp)).fetchone() is not None

    def get(self, photo: Path) -> np.ndarray:
        query = "SELECT raw FROM features WHERE photo = ?"
        return np.frombuffer(self._database.execute(query, (_key(photo),)).fetchone()[0], "<f4")

    def put(self, photo: Path, stamp: str, raw: np.ndarray) -> None:
        row = (_key(photo), stamp, raw.astype("<f4").tobytes())
        self._database.execute("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", row)


@contextmanager
def open_cache(folder: Path | None, checksum: str, size: int) -> Iterator[FeatureCache]:
    """One SQLite file per backbone and image size. Every `put` is its own transaction."""
    folder = platformdirs.user_cache_path("d2ia-tf") / "features" if folder is None else Path(folder)
    path = folder / f"{checksum[:16]}-{size}px-v{_PREPROCESSING}.sqlite"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot hold the feature cache ({error.strerror})") from error
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            # The write-ahead log makes a commit cheap, and lets two runs share the file.
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("CREATE TABLE IF NOT EXISTS features (photo BLOB PRIMARY KEY, stamp, raw)")
            yield FeatureCache(database)
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: the feature cache cannot be used ({error}); delete it or choose another cache folder"
        ) from error


def file_stamp(photo: Path) -> str:
    """Changes when the file does. The change time catches editors that restore the modification time."""
    status = photo.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _key(photo: Path) -> bytes:
    return os.fsencode(photo.resolve())
