"""Keeping a file that shows or describes photos from those who may not read the photos."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_ACL = "system.posix_acl_access"


def restrict(file: Path, mode: int, photos: Collection[Path]) -> None:
    """Gives `file` the permissions `mode`, less those of anyone who cannot read all the `photos`.

    Folders count too: a photo in a private folder is private, unless `file` is in that folder as well.
    """
    shared_folders = set(file.resolve().parents)
    originals = {photo.resolve() for photo in photos}
    folders = {folder for photo in originals for folder in photo.parents} - shared_folders
    group = file.stat().st_gid
    gates = [(path, stat.S_IROTH) for path in originals] + [(path, stat.S_IXOTH) for path in folders]
    for path, needed in gates:
        try:
            status = path.stat()
        except OSError:
            mode &= stat.S_IRWXU
            break
        by_group, by_others = bool(status.st_mode & needed << 3), bool(status.st_mode & needed)
        # Under an access control list, the group's bits are only a ceiling for the users that it names.
        is_our_group = status.st_gid == group and _named_entries(path) == _named_entries(file)
        if not (by_group and (by_others or is_our_group)):
            mode &= ~stat.S_IRWXG
        if not (by_group and by_others):
            mode &= ~stat.S_IRWXO
    with suppress(PermissionError):  # FAT and some network drives have no permissions to set.
        file.chmod(mode)


def take_owner(file: Path, original: Path) -> None:
    """Gives `file` the owner and the group of `original`, each where the system allows."""
    if hasattr(os, "chown"):
        status = original.stat()
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(file, owner, group)


def take_attributes(file: Path, original: Path) -> None:
    """Gives `file` the extended attributes of `original`, each where the system allows."""
    with suppress(AttributeError, OSError):
        for name in os.listxattr(original):
            with suppress(OSError):
                os.setxattr(file, name, os.getxattr(original, name))


def _named_entries(path: Path) -> list[bytes]:
    """The entries of a Linux access control list for users and groups, without the owner, mask and others."""
    with suppress(AttributeError, OSError):
        packed = os.getxattr(path, _ACL)
        return [packed[at : at + 8] for at in range(4, len(packed), 8) if packed[at] in (2, 4, 8)]
    return []
