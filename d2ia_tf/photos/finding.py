"""Finding the photos in folders."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


RAW_SUFFIXES = _suffixes(
    "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw"
)
PHOTO_SUFFIXES = RAW_SUFFIXES | _suffixes("jpg jpeg jpe jfif png webp tif tiff heic heif hif avif bmp gif")
_UNREAD_SUFFIXES = _suffixes(
    "jxl jxr wdp jp2 j2k jpf jpx jps mpo psd psb xcf kra ora afphoto exr hdr tga pcx pcd pbm pgm ppm pnm "
    "pfm qoi bpg dds fits svg eps raw x3f fff gpr ori cap eip k25 dcs mdc bay ari insp "
    "3gp avi m2ts m4v mkv mov mp4 mpeg mpg mts webm wmv"
)
# The bins, snapshots and thumbnails of Synology, QNAP, Samba, Windows and macOS.
_SYSTEM_FOLDER = re.compile(
    r"[#@$]recycle(\.bin)?|recycler|#snapshot|@recently-snapshot|@eadir|@__thumb|__macosx"
    r"|system volume information|network trash folder|lost\+found|.*\.lrdata",
    re.IGNORECASE,
)
_log = logging.getLogger(__name__)


def find_photos(paths: Iterable[PathLike], *, quiet: bool = False) -> Iterator[Path]:
    """Yields each named file, and the photos under each named folder in the order of their names.

    A missing path raises at the call, before any work is done on the others. Unless `quiet`, a walk that
    reaches its end tells in the log what it passed over.
    """
    roots = [Path(path) for path in paths]
    for root in roots:
        if not root.exists():
            raise InputError(f"{root}: no such file or folder")
    return _Walk().through(roots, quiet)


def is_photo_name(name: str) -> bool:
    return not name.startswith(".") and Path(name).suffix.lower() in PHOTO_SUFFIXES


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def is_file(path: PathLike) -> bool:
    """Unlike `Path.is_file`, false for a name that is too long."""
    return os.path.isfile(path)  # noqa: PTH113


class _Walk:
    def __init__(self) -> None:
        self._unread: Counter[str] = Counter()
        self._bad_links: list[str] = []

    def through(self, roots: list[Path], quiet: bool) -> Iterator[Path]:
        for root in roots:
            yield from self._below(root, ()) if root.is_dir() else [root]
        if quiet:
            return
        for fault in self._bad_links:
            _log.warning("Skipped %s", fault)
        if self._unread:
            counts = ", ".join(f"{count:,} {suffix}" for suffix, count in self._unread.most_common())
            _log.warning("Passed over files in formats that d2ia does not read: %s", counts)

    def _below(self, folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        real = folder.resolve()
        if real in above:
            self._bad_links.append(f"{folder}: is a link to a folder that holds it")
            return
        try:
            with os.scandir(folder) as entries:
                listing = [entry for entry in entries if not entry.name.startswith(".")]
        except OSError:
            # Opening it will fail in turn, so it is named and skipped like a bad photo and the rest go on.
            yield folder
            return
        for entry in sorted(listing, key=lambda entry: entry.name):
            path = folder / entry.name
            try:
                is_folder = entry.is_dir()
            except OSError as error:
                self._bad_links.append(f"{path}: is a link that cannot be followed ({error.strerror})")
                continue
            if is_folder:
                if not _SYSTEM_FOLDER.fullmatch(entry.name):
                    yield from self._below(path, (*above, real))
            elif is_photo_name(entry.name):
                yield path
            elif path.suffix.lower() in _UNREAD_SUFFIXES:
                self._unread[path.suffix.lower()] += 1
            elif entry.is_symlink() and not path.exists():  # Perhaps a folder on a drive that is not there.
                self._bad_links.append(f"{path}: is a link to nothing")
