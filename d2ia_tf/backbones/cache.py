"""Embeddings kept on disk, so that a tower sees each photo and each text once."""

import hashlib
import logging
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import platformdirs

from d2ia_tf.errors import InputError
from d2ia_tf.files import write_text

INT8_STEPS = 127
_FORM = 3  # raise it whenever a photo's embeddings change
_WAIT_SECONDS = 60  # for another process that holds the file
_NO_ROOM = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
)  # A quota, or a full disk under the log, is the second.
_NOT_CACHED = "Nothing more is cached, as %s cannot be written (%s); D2IA_CACHE names another place."
_log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("D2IA_CACHE") or platformdirs.user_cache_path("d2ia-tf")).expanduser()


def private_folder(name: str) -> Path:
    """A folder of the cache that only its owner can open, since what it holds comes from their photos."""
    (folder := cache_folder() / name).mkdir(0o700, parents=True, exist_ok=True)
    _keep_private(folder)
    return folder


class Table:
    """Bytes by key. An entry whose checksum fails counts as missing, and so is computed again."""

    def __init__(self, database: "_Database", name: str) -> None:
        self._database, self._name = database, name
        database.execute(f"CREATE TABLE IF NOT EXISTS {name} (key BLOB PRIMARY KEY, checksum, value)")

    def get(self, key: bytes) -> bytes | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        marks = ",".join("?" * len(keys))
        query = f"SELECT key, checksum, CAST(value AS BLOB) FROM {self._name} WHERE key IN ({marks})"
        rows = self._database.execute(query, keys)
        return {key: value for key, checksum, value in rows if value and checksum == _checksum(key, value)}

    def put(self, key: bytes, value: bytes) -> None:
        row = (key, _checksum(key, value), value)
        self._database.write(f"INSERT OR REPLACE INTO {self._name} VALUES (?, ?, ?)", row)


class Cache:
    """`photos` is keyed by the digest of the pixels that a tower saw, so it outlives moves and new metadata.

    `digests` leads there from a file's stamp, which spares decoding it. `wholes` has the whole photo's
    embedding again, by stamp and in float16, so that a search reads a fortieth of the file.
    """

    def __init__(self, database: "_Database") -> None:
        self.digests = Table(database, "digests")
        self.photos = Table(database, "photos")
        self.texts = Table(database, "texts")
        self.wholes = Table(database, "wholes")
        self.format_1: Path | None = None  # the same backbone's file of that format, if there is one


@contextmanager
def open_cache(name: str, folder: Path | None = None) -> Iterator[Cache]:
    """One SQLite file per `name`. Every `put` is its own transaction."""
    path = Path(folder or cache_folder() / "features") / f"{name}-v{_FORM}.sqlite"
    try:
        try:
            if folder is None:
                private_folder("features")
            database, cache = _connect_in_turn(path)
        except (OSError, sqlite3.OperationalError) as error:
            if folder is not None:
                raise InputError(f"{folder}: cannot hold the feature cache ({error})") from error
            _log.warning(_NOT_CACHED, path, error)
            cache = Cache(database := _Database(""))  # a temporary file
        if os.path.isfile(earlier := path.with_name(f"{name}-v1.sqlite")):  # noqa: PTH113 (never raises)
            cache.format_1 = earlier
        with closing(database):
            yield cache
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: the feature cache cannot be used ({error}); delete it or choose another cache folder"
        ) from error


@contextmanager
def no_cache() -> Iterator[Cache]:
    """It has nothing, and keeps nothing."""
    with closing(_Database(":memory:")) as database:
        database.is_full = True
        yield Cache(database)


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


def file_stamp(path: Path | os.DirEntry[str]) -> bytes:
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


class _Database(sqlite3.Connection):
    """Goes on reading when its disk is full."""

    def __init__(self, path: Path | str) -> None:
        # A stream of features may be read on by another thread than the one that began it.
        super().__init__(path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        self._path, self.is_full = path, False

    def write(self, statement: str, row: Sequence[object]) -> None:
        try:
            if not self.is_full:
                self.execute(statement, row)
        except sqlite3.OperationalError as error:
            if _primary_code(error) not in _NO_ROOM:
                raise
            self.is_full = True
            _log.warning(_NOT_CACHED, self._path, error)


def _connect_in_turn(path: Path) -> tuple[_Database, Cache]:
    """SQLite's own timeout does not cover another process that turns a new file to the write-ahead log."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            return _connect(path)
        except sqlite3.OperationalError as error:
            if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _connect(path: Path) -> tuple[_Database, Cache]:
    path.parent.mkdir(parents=True, exist_ok=True)
    database = _Database(path)
    try:
        _keep_private(path)  # SQLite gives its log the same permissions.
        database.execute("PRAGMA page_size = 16384")
        # The write-ahead log makes a commit cheap, and lets two runs share the file.
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        return database, Cache(database)
    except sqlite3.Error:
        database.close()
        raise


def _keep_private(path: Path) -> None:
    with suppress(OSError):  # It is another user's, or on a drive without permissions.
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)


def _primary_code(error: sqlite3.Error) -> int:
    return error.sqlite_errorcode & 0xFF


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))
