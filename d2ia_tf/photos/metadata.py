"""What Exiv2, the library of digiKam and darktable, reads from a photo or an XMP packet."""

import logging
import mmap
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import lazy_loader

from d2ia_tf.errors import InputError, reading
from d2ia_tf.photos import oversize
from d2ia_tf.photos.headers import open_header
from d2ia_tf.photos.kinds import is_raw
from d2ia_tf.photos.xmp import Field, Packet

if TYPE_CHECKING:
    import exiv2
else:
    exiv2 = lazy_loader.load("exiv2")  # Tagging a photo that has no sidecar starts sooner without it.

Properties = dict[str, list[str]]  # Exiv2's key of each top-level XMP property, to its items or its one text

OUR_PREFIX, OUR_NAMESPACE = "d2ia", "urn:d2ia-tf:sidecar:1/"
EXTENSION = Field("xmpNote", "http://ns.adobe.com/xmp/note/", "HasExtendedXMP")
_PROPERTY = re.compile(r"(Xmp\.[^/\[]+)(\[\d+\])?")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")
_STRAY_REFERENCE = re.compile("&#(?:0*(?:[0-8]|1[124-9]|2[0-9]|3[01])|x0*(?:[0-8bcef]|1[0-9a-f]));", re.I)
# A sidecar hides these, and IPTC's texts. Dates, places and exposure are still read from the photo.
_HIDDEN_EXIF = (
    "Image.ImageDescription",
    "Image.Artist",
    "Image.Copyright",
    "Photo.UserComment",
    "Image.Rating",
)
_IPTC_KEYWORDS = "Iptc.Application2.Keywords"
_IPTC_KEYWORD_BYTES = 64

_turn = threading.RLock()  # Exiv2's XMP toolkit has tables that all threads share.
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Embedded:
    """All that a photo holds."""

    packets: list[Packet] = field(default_factory=list)  # its XMP, in one or two parts
    properties: Properties = field(default_factory=dict)
    keywords: list[str] = field(default_factory=list)  # those of IPTC and EXIF
    texts: dict[str, str] = field(default_factory=dict)  # captions, credits and stars, by EXIF key
    iptc: list[tuple[str, str]] = field(default_factory=list)

    def as_one_packet(self) -> Packet:
        """Its XMP, with the EXIF and IPTC fields that XMP does not restate."""
        merged = Packet()
        for packet in [*self.packets, self._converted()]:
            merged.fill_from(packet)
        merged.remove(EXTENSION)
        return merged

    def _converted(self) -> Packet:
        if not self.texts and not self.iptc:
            return Packet()
        with _exiv2():
            sidecar = exiv2.ImageFactory.create(exiv2.ImageType.xmp)
            exif, iptc = sidecar.exifData(), sidecar.iptcData()
            for key, text in self.texts.items():
                exif[key] = text
            for key, text in self.iptc:
                iptc.add(exiv2.IptcKey(key), exiv2.StringValue(text))
            sidecar.writeMetadata()
            return Packet(bytes(sidecar.data()))


def read_properties(packet: Packet, source: object) -> Properties:
    properties: Properties = {}
    with reading(source, "XMP"), _exiv2():
        holder = exiv2.ImageFactory.create(exiv2.ImageType.xmp)
        holder.setXmpPacket(packet.to_bytes().decode())
        for datum in holder.xmpData():
            if match := _PROPERTY.fullmatch(datum.key()):
                items, value = properties.setdefault(match[1], []), datum.value()
                if isinstance(value, exiv2.XmpArrayValue):
                    items += [value.toString(index) for index in range(value.count())]
                elif value.xmpArrayType() == exiv2.XmpValue.XmpArrayType.xaNone:
                    items.append(value.toString())
    return properties


def read_values(packet: Packet, source: object) -> dict[str, str]:
    """Every value at any depth, by Exiv2's key, to compare two packets whatever their layout."""
    with reading(source, "XMP"), _exiv2():
        holder = exiv2.ImageFactory.create(exiv2.ImageType.xmp)
        holder.setXmpPacket(packet.to_bytes().decode())
        return {datum.key(): datum.toString() for datum in holder.xmpData()}


def capture_time(photo: Path) -> str:
    """As EXIF writes it; empty where the photo does not say."""
    with reading(photo, "a photo with metadata"), _exiv2():
        exif, key = (image := _open(photo)) and image.exifData(), "Exif.Photo.DateTimeOriginal"
        return exif[key].toString().strip() if exif and key in exif else ""


def read_embedded(photo: Path) -> Embedded:
    with reading(photo, "a photo with metadata"), _exiv2():
        image = _open(photo)
        if image is None:
            return Embedded()
        content = _raw(image.xmpData().xmpPacket() or image.xmpPacket())
        if not content and image.imageType() == exiv2.ImageType.bmff and not is_raw(photo):
            content = _heif_xmp(photo)
        packets, properties = _read_xmp(photo, content, image.mimeType() == "image/jpeg")
        keywords, iptc = _read_iptc(image.iptcData(), properties.get("Xmp.dc.subject", []))
        exif = image.exifData()
        if "Exif.Image.XPKeywords" in exif:
            keywords += _unicode(_raw(exif["Exif.Image.XPKeywords"].print())).split(";")
        keywords = [text for text in keywords if not _is_joined(text, properties.get("Xmp.dc.subject", []))]
        keys = (f"Exif.{name}" for name in _HIDDEN_EXIF)
        texts = {key: text for key in keys if key in exif and (text := _exif_text(exif[key]))}
        return Embedded(packets, properties, keywords, texts, iptc)


@contextmanager
def _exiv2() -> Iterator[None]:
    """Exiv2 would print a line, without the file's name, for each oddity in a maker's notes."""
    with _turn:
        level = exiv2.LogMsg.level()
        exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)
        try:
            exiv2.XmpProperties.registerNs(OUR_NAMESPACE, OUR_PREFIX)
            yield
        finally:
            exiv2.LogMsg.setLevel(level)


def _open(photo: Path) -> "exiv2.Image | None":
    """From memory, since Exiv2 takes some names for addresses, and cannot open others on Windows."""
    with photo.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    is_bare = is_raw(photo) or content[:2] == b"\xff\x0a"  # a JPEG XL without a container
    if is_bare and exiv2.ImageFactory.getType(content) == exiv2.ImageType.none:
        return None  # Editors keep the keywords of such a file in its sidecar.
    image = exiv2.ImageFactory.open(content)
    try:
        image.readMetadata()
    except exiv2.Exiv2Error:
        if content[:8] != oversize.PNG_SIGNATURE:
            raise
        image = exiv2.ImageFactory.open(oversize.png_with_plain_text(photo))
        image.readMetadata()
    return image


def _heif_xmp(photo: Path) -> bytes:
    """Exiv2 overlooks the packet as some programs store it, exiftool among them."""
    with open_header(photo) or nullcontext() as image:
        return (image and image.info.get("xmp")) or b""


def _read_xmp(photo: Path, content: bytes, is_jpeg: bool) -> tuple[list[Packet], Properties]:
    packets: list[Packet] = []
    properties: Properties = {}
    try:
        if content:
            properties = read_properties(packet := Packet(_mended(content), photo), photo)
            packets.append(packet)
        if is_jpeg and (digest := properties.get(EXTENSION.key)):
            packet = Packet(_mended(oversize.extended_xmp(photo, digest[0])), photo)
            properties = read_properties(packet, photo) | properties
            packets.append(packet)
    except InputError as error:
        _log.warning("Ignored the damaged XMP inside %s", error)
    return packets, properties


def _mended(content: bytes) -> bytes:
    """Without the stray bytes that programs leave in a caption, each of which would cost the whole packet."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return content
    text = content.rstrip(b"\0").decode(errors="surrogateescape")
    text = _STRAY_BYTES.sub(lambda found: _raw(found[0]).decode("cp1252", errors="replace"), text)
    return _STRAY_REFERENCE.sub(" ", _CONTROLS.sub(" ", text)).encode()


def _is_joined(text: str, xmp_keywords: list[str]) -> bool:
    """Whether it only repeats several of XMP's keywords as one text, which IPTC may have cut short."""
    known = {part.strip() for keyword in xmp_keywords for part in re.split("[,;]", keyword)} | {""}
    *firsts, last = (part.strip() for part in re.split("[,;]", text))
    is_cut = len(text.encode()) >= _IPTC_KEYWORD_BYTES - 3 and any(name.startswith(last) for name in known)
    return bool(firsts) and known.issuperset(firsts) and (last in known or is_cut)


def _read_iptc(data: "exiv2.IptcData", xmp_keywords: list[str]) -> tuple[list[str], list[tuple[str, str]]]:
    """The keywords, without the copies of XMP's that editors cut at 64 bytes; and the other texts."""
    cut = {keyword.encode()[:_IPTC_KEYWORD_BYTES] for keyword in xmp_keywords}
    keywords, texts = [], []
    for datum in data:
        if datum.typeId() == exiv2.TypeId.string and datum.key().startswith("Iptc.Application2."):
            raw = _raw(datum.toString()).rstrip(b"\0")
            text = _unicode(raw, data.detectCharset() == "UTF-8")
            if datum.key() != _IPTC_KEYWORDS:
                texts.append((datum.key(), text))
            elif raw not in cut:
                keywords.append(text)
    return keywords, [(key, text) for key, text in texts if text]


def _exif_text(datum: "exiv2.Exifdatum") -> str:
    value = datum.value()
    return _unicode(_raw(value.comment() if isinstance(value, exiv2.CommentValue) else datum.toString()))


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _unicode(raw: bytes, is_utf8: bool = False) -> str:
    """EXIF and most IPTC blocks name no character set. Programs wrote UTF-8 into them, or Windows-1252."""
    try:
        text = raw.decode(errors="ignore" if is_utf8 else "strict")
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    return _CONTROLS.sub(" ", text).strip()
