"""Tags as keywords in XMP sidecars, which photo managers read. The photos themselves are never written."""

import contextlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from d2ia_tf.errors import InputError
from d2ia_tf.files import whole_file
from d2ia_tf.photos import xmp
from d2ia_tf.photos.decoding import PHOTO_SUFFIXES, is_raw
from d2ia_tf.photos.keywords import embedded_keywords, read_sidecar, sidecar_path
from d2ia_tf.semantics.names import clean_tag

NAMINGS = ("digikam", "lightroom")


class SidecarWriter:
    """`digikam` names a sidecar `photo.jpg.xmp`, as darktable does too; `lightroom` names it `photo.xmp`."""

    def __init__(self, naming: Literal["digikam", "lightroom"] = "digikam") -> None:
        if naming not in NAMINGS:
            raise InputError(f"the sidecar naming must be {' or '.join(NAMINGS)}, not {naming!r}")
        self.naming = naming

    def write(self, photo: Path, tags: Sequence[str]) -> Path:
        """Replaces the tags of any earlier run, keeps all else, and returns the sidecar's path."""
        sidecar = sidecar_path(photo, keep_suffix=self.naming == "digikam" or not _owns_stem(photo))
        packet = read_sidecar(sidecar)
        before = packet.to_bytes() if sidecar.exists() else None
        if before is None:
            _copy_embedded_keywords(photo, packet)
        try:
            _replace_branch(packet, list(dict.fromkeys(tags)))
        except ValueError as error:
            raise InputError(f"{sidecar}: XMP cannot hold the control character in {list(tags)}") from error
        if packet.to_bytes() != before:
            _save(sidecar, packet.to_bytes())
        return sidecar


def _owns_stem(photo: Path) -> bool:
    """Whether `1.xmp` can only mean this photo. Of a raw file and its JPEG, Lightroom means the raw."""
    suffixes = {case for suffix in PHOTO_SUFFIXES for case in (suffix, suffix.upper(), suffix.title())}
    namesakes = (photo.with_name(photo.stem + suffix) for suffix in ("", *suffixes))
    rivals = [other for other in namesakes if os.path.isfile(other) and not other.samefile(photo)]  # noqa: PTH113
    return all(is_raw(photo) and not is_raw(other) for other in rivals)


def _copy_embedded_keywords(photo: Path, packet: xmp.Packet) -> None:
    """Photo managers let a sidecar's lists stand in for the photo's, so a new one must not hide them."""
    # What we cannot read stays in the photo, and is no reason to withhold the tags.
    with contextlib.suppress(InputError):
        embedded = embedded_keywords(photo)
        for field in (xmp.FLAT, xmp.LIGHTROOM, xmp.DIGIKAM):
            packet.set_items(field, embedded.items(field))


def _replace_branch(packet: xmp.Packet, tags: list[str]) -> None:
    ours = packet.names_only_under([xmp.BRANCH])
    flat = [item for item in packet.items(xmp.FLAT) if clean_tag(item) not in ours]
    # People's flat keywords go in at the top level. Programs that read only the hierarchical list would
    # lose sight of them otherwise, and a later run could not tell a person's "tiger" from ours.
    placed = {name for path in packet.paths() if path[0] != xmp.BRANCH for name in path}
    unplaced = [item for item in dict.fromkeys(flat) if clean_tag(item) not in {*placed, xmp.BRANCH, ""}]
    # digiKam prefers its own list to Lightroom's, so where there is one it needs our branch too.
    for field in [xmp.LIGHTROOM, xmp.DIGIKAM] if packet.items(xmp.DIGIKAM) else [xmp.LIGHTROOM]:
        kept = [item for item in packet.items(field) if field.split(item)[:1] != (xmp.BRANCH,)]
        added = [*([item] for item in unplaced), *([xmp.BRANCH, tag] for tag in tags)]
        packet.set_items(field, kept + [field.join(path) for path in added])
    present = set(map(clean_tag, flat))
    packet.set_items(xmp.FLAT, flat + [tag for tag in tags if clean_tag(tag) not in present])


def _save(sidecar: Path, content: bytes) -> None:
    target = sidecar.resolve()  # A sidecar that is a link stays one.
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{sidecar}: is read-only")
    try:
        with whole_file(target) as draft:
            draft.write_bytes(content)
            if target.exists():
                shutil.copymode(target, draft)
    except OSError as error:
        raise InputError(f"{sidecar}: cannot be written ({error.strerror})") from error
