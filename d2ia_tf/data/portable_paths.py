"""Paths to store in a file that may be moved or passed on. They are relative, and do not name the user."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

_ABSOLUTE = re.compile(r"([A-Za-z]:)?[/\\]")  # of any system, since the names come from a table


def stored_path(folder: str, file: Path) -> str:
    """Returns the way from `file` to `folder`, or from `~` where that way would spell the user's name."""
    base, home, real = file.parent.resolve(), Path.home().resolve(), Path(folder).resolve()
    # A link beside the file moves with it, so it is kept.
    if (link := Path(folder).absolute()).is_relative_to(base) and ".." not in link.parts:
        real = link
    if real.is_relative_to(home) and not base.is_relative_to(home):
        return Path("~", real.relative_to(home)).as_posix()
    if real.drive != base.drive:  # Windows has no relative path to another drive.
        return real.as_posix()
    return "./" + Path(os.path.relpath(real, base)).as_posix()


def restored_path(stored: str, file: Path) -> str:
    """The inverse of `stored_path`, for `file` where it is now."""
    return os.path.normpath(file.resolve().parent / os.path.expanduser(stored))  # noqa: PTH111 (Path drops ./)


def relative_names(images: Sequence[str], folder: str | None) -> list[str]:
    """Makes absolute image names relative to `folder`, or without one to the folder that they share."""
    absolute = [image for image in images if _ABSOLUTE.match(image)]
    shared = re.sub(r"[^/\\]*$", "", os.path.commonprefix(absolute))

    def relative(image: str) -> str:
        if folder and Path(image).anchor == Path(folder).absolute().anchor:
            return Path(os.path.relpath(image, folder)).as_posix()
        return image.removeprefix(shared)

    return [relative(image) if _ABSOLUTE.match(image) else image for image in images]
