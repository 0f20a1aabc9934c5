"""Tags as keywords in XMP sidecars, which photo managers read. The photos themselves are never written."""

import logging
import os
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock

from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike, whole_file
from d2ia_tf.permissions import take_owner
from d2ia_tf.photos.keyword_lists import (
    FLAT,
    TREES,
    KeywordLists,
    in_branch,
    is_own,
    outside_branch,
    suggestions_among,
)
from d2ia_tf.photos.layers import Layers, Sidecar
from d2ia_tf.photos.metadata import read_properties
from d2ia_tf.photos.orientation import ORIENTATION_KEY
from d2ia_tf.photos.sidecar_files import belongs_to, sidecar_path
from d2ia_tf.photos.sidecar_record import SidecarRecord
from d2ia_tf.semantics.names import SEPARATOR, TagSet, lineage, may_be_same, names_in, tidy_tag

NAMINGS = ("digikam", "lightroom")
_LOCKS = 16
_log = logging.getLogger(__name__)


class SidecarWriter:
    """`digikam` names a sidecar `photo.jpg.xmp`, as darktable does too; `lightroom` names it `photo.xmp`.

    Each change is whole or not made, and threads and processes take turns at a photo.
    """

    def __init__(self, naming: Literal["digikam", "lightroom"] = "digikam") -> None:
        if naming not in NAMINGS:
            raise InputError(f"the sidecar naming must be {' or '.join(NAMINGS)}, not {naming!r}")
        self.naming = naming

    def write(self, photo: PathLike, suggestions: Iterable[str]) -> Path:
        """Replaces our earlier suggestions, keeps all else, and returns the sidecar's path.

        What the photo already has as a keyword, and what was rejected for it, is left out.
        """
        photo = Path(photo)
        with _turn(photo):
            edit = _Edit(photo, self._path(photo))
            # Those that were decided stay on record, so that undoing brings them back.
            edit.offered = TagSet(map(tidy_tag, suggestions)) | (
                edit.offered & (edit.accepted | edit.rejected)
            )
            return edit.save()

    def decide(
        self,
        photo: PathLike,
        accept: Iterable[str] = (),
        reject: Iterable[str] = (),
        undo: Iterable[str] = (),
    ) -> Path:
        """An accepted tag becomes a keyword, a rejected one never returns, and `undo` forgets either.

        A keyword that the person gave in any other way is never removed. Whatever the naming, a photo
        that has a sidecar gets no second one.
        """
        photo = Path(photo)
        accept, reject, undo = (TagSet(map(tidy_tag, tags)) for tags in (accept, reject, undo))
        if both := accept & reject:
            raise InputError(f"{next(iter(both))!r} cannot be both accepted and rejected")
        if reserved := [tag for tag in accept if not is_own(tag)]:
            raise InputError(f"{reserved[0]!r} is in a branch that is kept for programs")
        with _turn(photo):
            layers = Layers(photo)
            if theirs := (reject & layers.tags) - layers.accepted:
                raise InputError(
                    f"{photo}: {next(iter(theirs))!r} is your own keyword; remove it in your photo manager"
                )
            present = [sidecar for sidecar in layers.sidecars if not sidecar.is_shared]
            for path in [sidecar.path for sidecar in layers.ours or present[-1:]] or [self._path(photo)]:
                edit = _Edit(photo, path)
                edit.decide(accept, reject, undo)
                edit.save()
            return path

    def _path(self, photo: Path) -> Path:
        if not photo.is_file():
            raise InputError(f"{photo}: no such file")
        short = sidecar_path(photo, keep_suffix=False)
        use_short = self.naming == "lightroom" and belongs_to(short, photo)
        return short if use_short else sidecar_path(photo, keep_suffix=True)


class _Edit:
    """One sidecar, from reading it to saving it."""

    def __init__(self, photo: Path, path: Path) -> None:
        self._photo, self._layers = photo, Layers(photo, also=path)
        self._sidecar = sidecar = next(one for one in self._layers.sidecars if one.path == path)
        self.keywords = outside_branch(sidecar.tags)
        self.offered = sidecar.record.offered | suggestions_among(sidecar.tags)
        self.accepted, self.rejected = sidecar.accepted, sidecar.rejected

    def decide(self, accept: TagSet, reject: TagSet, undo: TagSet) -> None:
        withdrawn = self.accepted & (reject | undo)
        self.keywords -= withdrawn
        added = TagSet(self._in_their_spelling(tag) for tag in accept) - self.keywords
        self.keywords |= added
        self.accepted = (self.accepted - withdrawn) | added
        self.rejected = (self.rejected - undo - accept) | reject

    def save(self) -> Path:
        sidecar = self._sidecar
        packet, record, lists = sidecar.packet, sidecar.record, sidecar.lists
        if self._hides_the_photo():
            lists, record = self._start_from_below()
        tags = self.keywords | in_branch(self._shown())
        listed = lists.tags(record.written) | record.written
        # Of the person's keywords, only those go that they deleted in the photo or withdrew here.
        drop = (listed - outside_branch(listed)) | sidecar.deleted_below | (sidecar.accepted - self.accepted)
        drop |= listed - sidecar.lists.tags() - record.written  # copied along, but deleted in a layer between
        drop -= tags
        # One that a manager deleted from some lists stays on record, or the others would bring it back.
        stale = TagSet(
            tag for tag in listed - tags - drop if any(lists.holds(one, tag) for one in lists.fields)
        )
        try:
            fields = lists.update(packet, keep=tags & sidecar.tags, add=tags, drop=drop)
            replace(
                record,
                lists=TagSet(field.name for field in fields),
                written=tags | (stale & record.written),
                inherited=record.inherited if self._layers.fault else sidecar.below.tags,
                inherited_from=record.inherited_from if self._layers.fault else sidecar.below.layers,
                offered=self.offered,
                accepted=self.accepted,
                rejected=self.rejected,
            ).write(packet)
        except ValueError as error:
            named = list(self.offered | self.accepted | self.rejected)
            raise InputError(f"{sidecar.path}: XMP cannot hold the control character in {named}") from error
        if (content := packet.to_bytes()) != sidecar.content:
            read_properties(packet, sidecar.path)  # We save nothing that photo managers could not read.
            _replace_file(sidecar, content, self._photo)
        return sidecar.path

    def _shown(self) -> list[str]:
        others = (sidecar.rejected for sidecar in self._layers.ours if sidecar is not self._sidecar)
        settled = [upper for tag in self._own() for upper in lineage(tag)]
        settled += [*self.rejected, *(tag for rejected in others for tag in rejected)]
        return [tag for tag in self.offered if not any(may_be_same(tag, other) for other in settled)]

    def _own(self) -> list[str]:
        own = self._layers.own
        return [tag for tag in self.keywords if is_own(tag) or tag in own]

    def _in_their_spelling(self, tag: str) -> str:
        tree = TagSet(upper for keyword in self.keywords for upper in lineage(keyword))
        known = [upper for upper in lineage(tag) if upper in tree]
        return SEPARATOR.join([*map(tree.spelling, known[-1:]), *names_in(tag)[len(known) :]])

    def _hides_the_photo(self) -> bool:
        """True of a new sidecar, and of one that release 1.0 began with nothing but keywords."""
        others = self._sidecar.properties.keys() - {field.key for field in (FLAT, *TREES)}
        return not others and (self._sidecar.is_ours or not self._sidecar.properties)

    def _start_from_below(self) -> tuple[KeywordLists, SidecarRecord]:
        """Photo managers read a sidecar instead of the photo's stars, captions and faces."""
        sidecar, layers = self._sidecar, self._layers
        if layers.fault:
            _log.warning("%s lacks the photo's own metadata. %s", sidecar.path, layers.fault)
        lower = layers.sidecars[: layers.sidecars.index(sidecar)]
        donors = [layers.embedded.as_one_packet()]
        for other in lower:
            donors.insert(1 if other.is_shared else 0, other.packet)
        for donor in donors:
            sidecar.packet.fill_from(donor)
        properties = read_properties(sidecar.packet, sidecar.path)
        orientation = TagSet(properties.get(ORIENTATION_KEY, []))
        return KeywordLists(properties), SidecarRecord(copied_orientation=orientation)


def _turn(photo: Path) -> BaseFileLock:
    """Photos of one stem share a lock, as they may share a sidecar. No lock file is left among the photos."""
    stem = os.fsencode(photo.parent.resolve() / photo.name.partition(".")[0].lower())
    user = zlib.crc32(os.fsencode(Path.home()))
    return FileLock(
        Path(tempfile.gettempdir(), f"d2ia-tf-{user:x}", f"sidecars-{zlib.crc32(stem) % _LOCKS}.lock")
    )


def _replace_file(sidecar: Sidecar, content: bytes, photo: Path) -> None:
    target = sidecar.path.resolve()  # A sidecar that is a link stays one.
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{sidecar.path}: is read-only")
    try:
        with whole_file(target, readable_as=[photo]) as draft:
            draft.write_bytes(content)
            take_owner(draft, target if target.exists() else photo)
            if target.exists() and target.read_bytes() != sidecar.content:
                raise InputError(f"{sidecar.path}: another program is writing it; try again")
    except OSError as error:
        raise InputError(f"{sidecar.path}: cannot be written ({error.strerror})") from error
