"""Opening a photo's header under our own limits.

`Image.open` applies Pillow's, which refuse large scans and can be lifted only for the whole process.
"""

import importlib
import io
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from PIL import Image

from d2ia_tf.errors import InputError
from d2ia_tf.limits import MAX_PIXELS
from d2ia_tf.photos.oversize import PNG_SIGNATURE, plain_png

_START_BYTES = 24  # as far as the size of a PNG
_PLUGINS = ("Jpeg", "Png", "WebP", "Tiff", "Avif", "Bmp", "Gif")
FORMATS = (*map(str.upper, _PLUGINS), "HEIF", "JPEG XL")


def open_header(path: Path) -> Image.Image | None:
    """With its size checked, and its pixels not yet read. None if Pillow does not know its kind."""
    return open_stream(io.BytesIO(path.read_bytes()), path)


def open_stream(file: IO[bytes], name: object) -> Image.Image | None:
    file.seek(0)
    start = file.read(_START_BYTES)
    if start.startswith(PNG_SIGNATURE):
        if len(start) == _START_BYTES:
            check_size(name, *struct.unpack(">II", start[-8:]))  # before the whole file is read
        file = io.BytesIO(plain_png(start + file.read(), name))
    for opener in _openers(start):
        file.seek(0)
        try:
            image = opener(file)
        except (SyntaxError, IndexError, TypeError, struct.error):  # How a plugin declines a file.
            continue
        check_size(name, *image.size)
        if image.format == "TIFF" and image.width * image.height > (Image.MAX_IMAGE_PIXELS or MAX_PIXELS):
            # This plugin looks at Pillow's limit again, unless the memory is already there.
            image.im = Image.new(image.mode, (image.tag_v2[256], image.tag_v2[257]), None).im
        return image
    return None


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name}: has more than {MAX_PIXELS:,} pixels, the limit; save a smaller copy")


def _openers(start: bytes) -> Iterator[Callable[..., Any]]:
    """Each is imported only when those before it have declined, which keeps start-up short."""
    for name in _PLUGINS:
        importlib.import_module(f"PIL.{name}ImagePlugin")
        opener, accepts = Image.OPEN[name.upper()]
        if accepts and accepts(start) is True:
            yield opener
    if start[4:8] == b"ftyp":
        from pillow_heif import HeifImageFile

        yield HeifImageFile
