"""Tags as keywords in XMP sidecars, which photo managers read. The photos themselves are never written."""

import os
import tempfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock

from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.photos.keyword_lists import is_own
from d2ia_tf.photos.layers import Layers
from d2ia_tf.photos.shot import Shot
from d2ia_tf.photos.sidecar_edit import Edit
from d2ia_tf.photos.sidecar_files import belongs_to, sidecar_path
from d2ia_tf.photos.sidecar_saving import ChangedMeanwhileError, clear_drafts, save_sidecar
from d2ia_tf.semantics.names import TagSet, tidy_tag

NAMINGS = ("digikam", "lightroom")
_LOCKS = 16
_RETRIES = 4
_NONE = TagSet()


class SidecarWriter:
    """`digikam` names a sidecar `photo.jpg.xmp`, as darktable does too; `lightroom` names it `photo.xmp`.

    With `flat`, suggestions also go into the flat keyword list. Each change is whole or not made, threads and
    processes take turns at a photo, and a raw file and its JPEG get the same change.
    """

    def __init__(self, naming: Literal["digikam", "lightroom"] = "digikam", flat: bool = False) -> None:
        if naming not in NAMINGS:
            raise InputError(f"the sidecar naming must be {' or '.join(NAMINGS)}, not {naming!r}")
        self.naming, self.flat = naming, flat
        self._cleared: set[Path] = set()

    def write(self, photo: PathLike, suggestions: Iterable[str]) -> Path:
        """Replaces our earlier suggestions, keeps all else, and returns the sidecar's path.

        What the photo already has as a keyword, and what was rejected for it, is left out.
        """
        photo, offered = Path(photo), TagSet(map(tidy_tag, suggestions))

        def change(edit: Edit) -> bytes:
            edit.decide(shot.accepted, shot.rejected, _NONE)
            edit.offer(offered)
            edit.in_flat = self.flat
            return edit.content()

        with self._turn(photo):
            shot = Shot(photo)
            paths = {file: self._path(file) for file in shot.files}
            for file, path in paths.items():
                _save(file, path, change)
        return paths[photo]

    def decide(
        self,
        photo: PathLike,
        accept: Iterable[str] = (),
        reject: Iterable[str] = (),
        undo: Iterable[str] = (),
        finished: bool | None = None,
    ) -> Path:
        """An accepted tag becomes a keyword, a rejected one never returns, and `undo` forgets either.

        A keyword that the person gave in any other way is never removed. Whatever the naming, a photo
        that has a sidecar gets no second one. `finished` notes whether the photo's review is now complete.
        """
        photo = Path(photo)
        accepted, rejected, undone = (TagSet(map(tidy_tag, tags)) for tags in (accept, reject, undo))
        if both := accepted & rejected:
            raise InputError(f"{next(iter(both))!r} cannot be both accepted and rejected")
        if reserved := [tag for tag in accepted if not is_own(tag)]:
            raise InputError(f"{reserved[0]!r} is in a branch that is kept for programs")

        def change(edit: Edit) -> bytes:
            edit.decide(shot.accepted, shot.rejected, _NONE)
            edit.decide(accepted - (shot.own - shot.accepted), rejected, undone)
            edit.is_decision, edit.finished = True, edit.finished if finished is None else finished
            return edit.content()

        with self._turn(photo):
            shot = Shot(photo)
            if theirs := (rejected & shot.own) - shot.accepted:
                name = next(iter(theirs))
                raise InputError(f"{photo}: {name!r} is your own keyword; remove it in your photo manager")
            paths = {file: self._present(file, layers) for file, layers in shot.files.items()}
            for file, path in ((file, path) for file, its in paths.items() for path in its):
                _save(file, path, change)
        return paths[photo][-1]

    def withdraw(self, photo: PathLike) -> int:
        """Takes out the undecided suggestions, and returns how many there were. They may be made again."""

        def change(rejected: TagSet, edit: Edit) -> bytes | None:
            edit.decide(_NONE, rejected & edit.offered, _NONE)
            edit.offer(_NONE)
            return edit.content() if edit.accepted or edit.rejected else edit.content_without_us()

        with self._turn(photo := Path(photo)):
            shot = Shot(photo)
            count = len(shot.suggested)
            for file, layers in shot.files.items():
                for sidecar in layers.ours:
                    _save(file, sidecar.path, partial(change, shot.rejected))
        return count

    def _present(self, photo: Path, layers: Layers) -> list[Path]:
        present = [sidecar for sidecar in layers.sidecars if not sidecar.is_shared]
        return [sidecar.path for sidecar in layers.ours or present[-1:]] or [self._path(photo)]

    def _path(self, photo: Path) -> Path:
        if not photo.is_file():
            raise InputError(f"{photo}: no such file")
        short = sidecar_path(photo, keep_suffix=False)
        use_short = self.naming == "lightroom" and belongs_to(short, photo)
        return short if use_short else sidecar_path(photo, keep_suffix=True)

    def _turn(self, photo: Path) -> BaseFileLock:
        """Photos of one stem share a lock, as they may share a sidecar. No lock file is left among photos."""
        if photo.parent not in self._cleared:
            self._cleared.add(photo.parent)
            clear_drafts(photo.parent)
        stem = os.fsencode(photo.parent.resolve() / photo.name.partition(".")[0].lower())
        folder = Path(tempfile.gettempdir(), f"d2ia-tf-{zlib.crc32(os.fsencode(Path.home())):x}")
        return FileLock(folder / f"sidecars-{zlib.crc32(stem) % _LOCKS}.lock")


def _save(photo: Path, path: Path, change: Callable[[Edit], bytes | None]) -> None:
    """Where another program saves in between, the change is made again on top of its save."""

    def attempt() -> None:
        edit = Edit(photo, path)
        if (content := change(edit)) != edit.sidecar.content:
            save_sidecar(path, edit.sidecar.content, content, photo)

    for _ in range(_RETRIES):
        with suppress(ChangedMeanwhileError):
            return attempt()
    return attempt()
