"""Replacing a sidecar that other programs write too."""

import ctypes
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

from d2ia_tf.errors import InputError
from d2ia_tf.files import whole_file
from d2ia_tf.permissions import take_attributes, take_owner
from d2ia_tf.photos.kinds import PACKAGE_SUFFIXES

_DRAFT = re.compile(r"\..*\.(\d{1,9})\.draft\.xmp", re.IGNORECASE | re.DOTALL)
_LONGEST_WRITE = 24 * 3600  # seconds; after this, a draft's process id is another process's
_HERE, _NO_REPLACE, _EXCHANGE = -100, 1, 2  # of Linux's renameat2


class ChangedMeanwhileError(InputError):
    """Another program saved the sidecar after we read it. Its save is kept, and ours is not made."""


def save_sidecar(path: Path, read: bytes, content: bytes | None, photo: Path) -> None:
    """Puts `content` in place of `read`, which is what the file held. None deletes the file."""
    target = path.resolve()  # A sidecar that is a link stays one.
    if package := next(
        (folder for folder in target.parents if folder.suffix.lower() in PACKAGE_SUFFIXES), None
    ):
        raise InputError(f"{photo}: is inside {package.name}, where only its own program may write")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{path}: is read-only")
    try:
        if content is None:
            _check_unchanged(target, read)
            path.unlink()
            return
        with whole_file(target, [photo], lambda draft, _: _replace(draft, target, read)) as draft:
            draft.write_bytes(content)
            take_owner(draft, target if target.exists() else photo)
            take_attributes(draft, target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from error


def clear_drafts(folder: Path) -> None:
    """Those that a killed run left."""
    for draft in folder.glob(".*.draft.[xX][mM][pP]"):
        with suppress(OSError):
            if found := _DRAFT.fullmatch(draft.name):
                is_old = time.time() - draft.stat().st_mtime > _LONGEST_WRITE
                if is_old or not _may_be_running(int(found[1])):
                    draft.unlink()


def _may_be_running(process: int) -> bool:
    if os.name == "posix":  # On Windows the signal would end it.
        try:
            os.kill(process, 0)
        except OSError as error:
            return not isinstance(error, ProcessLookupError)
    return True


def _check_unchanged(target: Path, read: bytes) -> None:
    if (target.read_bytes() if target.exists() else b"") != read:
        raise ChangedMeanwhileError(f"{target}: another program keeps writing it; try again")


def _replace(draft: Path, target: Path, read: bytes) -> None:
    """Where the system can swap two files, a save that slipped in after the check is seen, and put back."""
    _check_unchanged(target, read)
    if not target.exists():
        if _renamed(draft, target, _NO_REPLACE):
            return
        _check_unchanged(target, read)
    elif _renamed(draft, target, _EXCHANGE):
        if draft.read_bytes() != read:
            draft.replace(target)
            raise ChangedMeanwhileError(f"{target}: another program keeps writing it; try again")
        return
    draft.replace(target)


def _renamed(draft: Path, target: Path, flags: int) -> bool:
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return rename is not None and rename(_HERE, bytes(draft), _HERE, bytes(target), flags) == 0
