"""The keywords that people gave a photo, from its IPTC and XMP blocks and its sidecars."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image, IptcImagePlugin

from d2ia_tf.errors import reading
from d2ia_tf.photos import xmp
from d2ia_tf.photos.decoding import is_raw, open_header
from d2ia_tf.semantics.names import clean_tag

# Ours, and those in which darktable and digiKam keep their own records.
MACHINE_BRANCHES = (xmp.BRANCH, "darktable", "_digikam_internal_tags_")

_IPTC_KEYWORDS, _IPTC_CHARACTER_SET = (2, 25), (1, 90)
_IPTC_UTF8 = b"\x1b%G"
_IPTC_KEYWORD_BYTES = 64


@dataclass(frozen=True)
class Keywords:
    """`edges` are (child, parent), and both ends of each are among `tags`."""

    tags: tuple[str, ...]
    edges: tuple[tuple[str, str], ...]


def read_keywords(photo: Path) -> Keywords:
    """The union over the photo itself, `photo.jpg.xmp` and `photo.xmp`, without what programs wrote."""
    sidecars = (sidecar_path(photo, keep_suffix=keep) for keep in (True, False))
    tags: list[str] = []
    edges: list[tuple[str, str]] = []
    for packet in [embedded_keywords(photo), *map(read_sidecar, sidecars)]:
        machine_written = packet.names_only_under(MACHINE_BRANCHES)
        tags += [tag for tag in map(clean_tag, packet.items(xmp.FLAT)) if tag and tag not in machine_written]
        for path in packet.paths():
            if path[0] not in MACHINE_BRANCHES:
                tags += path
                edges += [(child, parent) for parent, child in itertools.pairwise(path) if child != parent]
    return Keywords(tuple(dict.fromkeys(tags)), tuple(dict.fromkeys(edges)))


def sidecar_path(photo: Path, *, keep_suffix: bool) -> Path:
    """Ends in `.xmp`, unless only a sidecar with `.XMP` is there."""
    stem = photo.name if keep_suffix else photo.stem
    usual, capitals = photo.with_name(f"{stem}.xmp"), photo.with_name(f"{stem}.XMP")
    with reading(usual, "XMP"):
        return capitals if capitals.exists() and not usual.exists() else usual


def read_sidecar(path: Path) -> xmp.Packet:
    """An empty packet where there is no such file."""
    with reading(path, "XMP"):
        return xmp.Packet(path.read_bytes() if path.exists() else b"", path)


def embedded_keywords(photo: Path) -> xmp.Packet:
    """The photo's own XMP packet, with its IPTC keywords added to the flat list."""
    with reading(photo, "a photo with keywords"):
        if is_raw(photo):
            return xmp.Packet(_raw_xmp(photo), photo)
        with open_header(photo) as image:
            packet = xmp.Packet(_as_bytes(image.info.get("xmp")), photo)
            flat = packet.items(xmp.FLAT)
            packet.set_items(xmp.FLAT, flat + _iptc_keywords(image, copies_of=flat))
            return packet


def _raw_xmp(photo: Path) -> bytes:
    """DNG and most other raw formats are TIFF inside; editors keep keywords for the rest in sidecars."""
    with photo.open("rb") as file:
        if file.read(4) not in (b"II*\0", b"MM\0*"):
            return b""
        file.seek(0)
        exif = Image.Exif()
        exif.load_from_fp(file)
        return _as_bytes(exif.get(ExifTags.Base.XMLPacket))


def _as_bytes(block: bytes | str | tuple | None) -> bytes:
    """A TIFF field comes as bytes, as text or in a tuple, according to the type that its writer declared."""
    if isinstance(block, tuple):
        return b"".join(block)
    return block.encode() if isinstance(block, str) else block or b""


def _iptc_keywords(image: Image.Image, copies_of: list[str]) -> list[str]:
    """Leaves out the copies of XMP keywords that editors keep here, which are cut at 64 bytes."""
    records = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
    found = records.get(_IPTC_KEYWORDS, [])
    encoding = "utf-8" if records.get(_IPTC_CHARACTER_SET) == _IPTC_UTF8 else "cp1252"
    copies = {keyword.encode()[:_IPTC_KEYWORD_BYTES] for keyword in copies_of}
    keywords = (
        keyword.rstrip(b"\0") for keyword in (found if isinstance(found, list) else [found]) if keyword
    )
    return [keyword.decode(encoding) for keyword in keywords if keyword not in copies]
