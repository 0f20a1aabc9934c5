"""Finding the photos in folders."""

import fnmatch
import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.photos.kinds import PACKAGE_SUFFIXES, UNREAD_SUFFIXES, is_photo_name, is_raw
from d2ia_tf.photos.twins import twins_of

Patterns = str | Iterable[str]
# The bins, snapshots and thumbnails of Synology, QNAP, Samba, Windows and macOS.
_SYSTEM_FOLDER = re.compile(
    r"[#@$]recycle(\.bin)?|recycler|#snapshot|@recently-snapshot|@eadir|@__thumb|__macosx"
    r"|system volume information|network trash folder|lost\+found",
    re.IGNORECASE,
)
_log = logging.getLogger(__name__)


def find_photos(
    paths: Iterable[PathLike], *, skip: Patterns = (), everything: bool = False, quiet: bool = False
) -> Iterator[Path]:
    """Yields each named file, and the photos under each named folder in the order of their names.

    `skip` has patterns of the folders to leave out, by name or by their path inside a named one. Unless
    `everything` is asked for, so are folders with `.nomedia`, and a raw file that has its JPEG beside it.

    A missing path raises at the call, before any work is done on the others. Unless `quiet`, a walk that
    reaches its end tells in the log what it passed over.
    """
    roots = [Path(path) for path in paths]
    for root in roots:
        if not root.exists():
            raise InputError(f"{root}: no such file or folder")
    return _Walk(skip, everything).through(roots, quiet)


class _Walk:
    def __init__(self, skip: Patterns, everything: bool) -> None:
        patterns = [skip] if isinstance(skip, str) else skip
        self._skip = [Path(pattern).as_posix().casefold() for pattern in patterns]
        self._everything = everything
        self._not_ours: list[Path] = []
        self._unread: Counter[str] = Counter()
        self._bad_links: list[str] = []

    def through(self, roots: list[Path], quiet: bool) -> Iterator[Path]:
        for root in roots:
            yield from self._below(root, root, ()) if root.is_dir() else [root]
        if quiet:
            return
        for fault in self._bad_links:
            _log.warning("Skipped %s", fault)
        if self._not_ours:
            more = f" and {len(self._not_ours) - 1:,} more" if self._not_ours[1:] else ""
            _log.info(
                "Left out %s%s: another program's library, or marked .nomedia.", self._not_ours[0], more
            )
        if self._unread:
            counts = ", ".join(f"{count:,} {suffix}" for suffix, count in self._unread.most_common())
            _log.warning("Passed over files in formats that d2ia does not read: %s", counts)

    def _below(self, root: Path, folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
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
                if not self._is_left_out(root, path):
                    yield from self._below(root, path, (*above, real))
            elif is_photo_name(entry.name):
                if self._everything or not is_raw(path) or len(twins_of(path)) == 1:
                    yield path
            elif path.suffix.lower() in UNREAD_SUFFIXES:
                self._unread[path.suffix.lower()] += 1
            elif entry.is_symlink() and not path.exists():  # Perhaps a folder on a drive that is not there.
                self._bad_links.append(f"{path}: is a link to nothing")

    def _is_left_out(self, root: Path, folder: Path) -> bool:
        names = [
            name.casefold() for name in (folder.name, folder.relative_to(root).as_posix(), folder.as_posix())
        ]
        # A name such as "2019 [old]" is taken as it stands, too.
        is_named = (name == one or fnmatch.fnmatchcase(name, one) for name in names for one in self._skip)
        if _SYSTEM_FOLDER.fullmatch(folder.name) or any(is_named):
            return True
        is_hidden = not self._everything and os.path.lexists(folder / ".nomedia")
        is_theirs = folder.suffix.lower() in PACKAGE_SUFFIXES or is_hidden
        self._not_ours += [folder] * is_theirs
        return is_theirs
