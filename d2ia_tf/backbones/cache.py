"""Embeddings kept on disk, so that a tower sees each photo and each text once."""

import hashlib
import logging
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import platformdirs

from d2ia_tf.errors import InputError
from d2ia_tf.files import write_text

INT8_STEPS = 127
_FORM = 3  # raise it whenever a photo's embeddings change
# SQLite does not wait for another connection that is turning a new file to the write-ahead log.
_connecting = threading.Lock()
_log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("D2IA_CACHE") or platformdirs.user_cache_path("d2ia-tf")).expanduser()


class Table:
    """Bytes by key. An entry whose checksum fails counts as missing, and so is computed again."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self._database, self._name = database, name
        database.execute(f"CREATE TABLE IF NOT EXISTS {name} (key BLOB PRIMARY KEY, checksum, value)")

    def get(self, key: bytes) -> bytes | None:
        query = f"SELECT checksum, CAST(value AS BLOB) FROM {self._name} WHERE key = ?"
        checksum, value = self._database.execute(query, (key,)).fetchone() or (None, None)
        return value if value and checksum == zlib.crc32(value, zlib.crc32(key)) else None

    def put(self, key: bytes, value: bytes) -> None:
        row = (key, zlib.crc32(value, zlib.crc32(key)), value)
        self._database.execute(f"INSERT OR REPLACE INTO {self._name} VALUES (?, ?, ?)", row)


class Cache:
    """`photos` is keyed by the digest of the pixels that a tower saw, so it outlives moves and new metadata.

    `digests` leads there from a file's stamp, which spares decoding it.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self.digests = Table(database, "digests")
        self.photos = Table(database, "photos")
        self.texts = Table(database, "texts")


@contextmanager
def open_cache(name: str, folder: Path | None = None) -> Iterator[Cache]:
    """One SQLite file per `name`. Every `put` is its own transaction."""
    path = Path(folder or cache_folder() / "features") / f"{name}-v{_FORM}.sqlite"
    try:
        try:
            with _connecting:
                database, cache = _connect(path)
        except (OSError, sqlite3.OperationalError) as error:
            if folder is not None:
                raise InputError(f"{folder}: cannot hold the feature cache ({error})") from error
            _log.warning("Nothing is cached, as %s cannot be written; D2IA_CACHE names another place.", path)
            database = sqlite3.connect("", isolation_level=None, check_same_thread=False)  # a temporary file
            cache = Cache(database)
        with closing(database):
            yield cache
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: the feature cache cannot be used ({error}); delete it or choose another cache folder"
        ) from error


def pack_regions(embeddings: np.ndarray) -> bytes:
    """The whole photo in float32, and its windows in int8. They are unit vectors, so they need no scale.

    The steps are even in the square root, since a few entries are 15 times the size of the rest.
    """
    sizes = np.abs(windows := embeddings[1:])
    steps = np.sign(windows) * np.rint(INT8_STEPS * np.sqrt(sizes / sizes.max(axis=1, keepdims=True)))
    return embeddings[0].astype("<f4").tobytes() + steps.astype(np.int8).tobytes()


def unpack_regions(packed: bytes, width: int, regions: int) -> np.ndarray:
    """The first `regions` of an entry, as float32 [regions, width]."""
    embeddings = np.empty((regions, width), np.float32)
    embeddings[0] = np.frombuffer(packed, "<f4", width)
    windows = embeddings[1:]
    windows[:] = np.frombuffer(packed, np.int8)[4 * width :][: windows.size].reshape(windows.shape)
    windows *= np.abs(windows)
    windows /= np.sqrt(np.einsum("rw,rw->r", windows, windows))[:, None]
    return embeddings


def file_stamp(path: Path) -> bytes:
    """Changes when the file does, and not when its folder is renamed.

    The change time catches editors that restore the modification time.
    """
    status = path.stat()
    numbers = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return b"%d %d %d %d %b" % (*numbers, os.fsencode(path.name))


def file_checksum(path: Path) -> str:
    """A large file's SHA-256, remembered for as long as the file stays as it is."""
    note = cache_folder() / "checksums" / hashlib.sha256(file_stamp(path)).hexdigest()[:32]
    with suppress(OSError, ValueError):
        if len(remembered := bytes.fromhex(note.read_text())) == hashlib.sha256().digest_size:
            return remembered.hex()
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    with suppress(OSError):
        write_text(note, checksum)
    return checksum


def _connect(path: Path) -> tuple[sqlite3.Connection, Cache]:
    path.parent.mkdir(parents=True, exist_ok=True)
    # A stream of features may be read on by another thread than the one that began it.
    database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    try:
        database.execute("PRAGMA page_size = 16384")
        # The write-ahead log makes a commit cheap, and lets two runs share the file.
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        return database, Cache(database)
    except sqlite3.Error:
        database.close()
        raise
