"""JPEG XL and JPEGs of 12 bits, which Pillow does not read."""

import io
import struct

import imagecodecs
import numpy as np
from PIL import Image

from d2ia_tf.photos import colour
from d2ia_tf.photos.headers import check_size, open_stream

_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_ASPECTS = (1, 12 / 10, 4 / 3, 3 / 2, 16 / 9, 5 / 4, 2)


def open_deep_jpeg(content: bytes, name: object) -> Image.Image | None:
    """In 8 bits, with its profile and orientation noted but not applied. None if it is no such JPEG."""
    start = 2
    while start + 5 < len(content) and content[start + 1] not in _FRAME_MARKERS:
        start += 2 + int.from_bytes(content[start + 2 : start + 4])
    if start + 5 >= len(content) or (bits := content[start + 4]) == 8:
        return None
    # Pillow reads the size and the metadata once the header says 8 bits.
    header = open_stream(io.BytesIO(content[: start + 4] + b"\x08" + content[start + 5 :]), name)
    if header is None:
        return None
    image = Image.fromarray(colour.to_levels(imagecodecs.jpeg8_decode(content), 2**bits - 1))
    image.info |= {key: header.info[key] for key in ("exif", "icc_profile") if key in header.info}
    return image


def open_jpeg_xl(content: bytes, name: object) -> Image.Image:
    """Its first frame, upright and in 8 bits."""
    check_size(name, *_size(_codestream(content)))
    samples = np.squeeze(imagecodecs.jpegxl_decode(content, index=0))
    white = 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max
    return Image.fromarray(samples if samples.dtype == np.uint8 else colour.to_levels(samples, white))


def _codestream(content: bytes) -> bytes:
    """Its first bytes, from a bare file or from a container's boxes."""
    start = 0
    while not content.startswith(b"\xff\x0a", start):
        size, kind = struct.unpack_from(">I4s", content, start)
        header = 16 if size == 1 else 8
        size = int.from_bytes(content[start + 8 : start + 16]) if size == 1 else size
        start += {b"jxlc": header, b"jxlp": header + 4}.get(kind, max(size, header))
    return content[start : start + 16]


def _size(codestream: bytes) -> tuple[int, int]:
    """From the SizeHeader of ISO/IEC 18181-1, since the library cannot tell it without decoding."""
    stream = int.from_bytes(codestream[2:], "little")

    def bits(count: int) -> int:
        nonlocal stream
        stream, value = divmod(stream, 2**count)
        return value

    is_small = bits(1)

    def side() -> int:
        return 8 * (bits(5) + 1) if is_small else bits((9, 13, 18, 30)[bits(2)]) + 1

    height, aspect = side(), bits(3)
    return int(height * _ASPECTS[aspect - 1]) if aspect else side(), height
