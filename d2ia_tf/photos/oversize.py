"""Metadata too large for its usual place, which neither Pillow nor Exiv2 reads as it lies."""

import struct
import zlib
from pathlib import Path

from PIL import JpegImagePlugin

from d2ia_tf.errors import InputError

MAX_PNG_TEXT_BYTES = 50_000_000
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MAX_PROFILE_BYTES = 1_000_000
_EXTENSION = b"http://ns.adobe.com/xmp/extension/\0"


def png_with_plain_text(path: Path) -> bytes:
    return plain_png(path.read_bytes(), path)


def plain_png(content: bytes, source: object) -> bytes:
    """The file with its texts inflated, since both libraries limit only those that they inflate."""
    chunks, start, room = [PNG_SIGNATURE], len(PNG_SIGNATURE), MAX_PNG_TEXT_BYTES
    while start + 12 <= len(content):
        size, kind = struct.unpack_from(">I4s", content, start)
        chunk = content[start : start + 12 + size]
        start += len(chunk)
        if kind not in (b"zTXt", b"iTXt", b"iCCP"):
            # A viewer ignores the checksum of a chunk that holds no pixels, whose name is in lower case.
            is_mended = kind[:1].islower() and len(chunk) == 12 + size
            chunks.append(_with_checksum(chunk[4:-4]) if is_mended else chunk)
            continue
        name, _, rest = chunk[8:-4].partition(b"\0")
        if kind == b"iCCP":
            # A profile has no plain form, so one that Pillow would refuse is ignored like a damaged one.
            if len(_inflate(rest[1:], _MAX_PROFILE_BYTES)) <= _MAX_PROFILE_BYTES:
                chunks.append(_with_checksum(chunk[4:-4]))
            continue
        if kind == b"zTXt":
            body = b"tEXt" + name + b"\0" + _inflate(rest[1:], room)
        else:
            *labels, text = rest[2:].split(b"\0", 2)
            text = text if rest.startswith(b"\0") else _inflate(text, room)
            body = b"iTXt" + b"\0".join([name, b"\0", *labels, text])
        if (room := room - len(body)) <= 0:
            raise InputError(f"{source}: has more than {MAX_PNG_TEXT_BYTES:,} bytes of metadata, the limit")
        chunks.append(_with_checksum(body))
    return b"".join([*chunks, content[start:]])


def extended_xmp(jpeg: Path, digest: str) -> bytes:
    """The second packet of a JPEG whose XMP is over 64 KB. The first names it by its `digest`."""
    label = _EXTENSION + digest.encode()
    with JpegImagePlugin.JpegImageFile(jpeg) as image:
        parts = [segment[len(label) :] for _, segment in image.applist if segment.startswith(label)]
    # Each starts with the whole length and its own offset, big-endian, so they sort into place.
    return b"".join(part[8:] for part in sorted(parts))


def _with_checksum(body: bytes) -> bytes:
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))


def _inflate(deflated: bytes, limit: int) -> bytes:
    try:
        return zlib.decompressobj().decompress(deflated, limit + 1)
    except zlib.error:  # A viewer shows the picture all the same.
        return b""
