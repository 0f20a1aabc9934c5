"""Opening photos as a viewer shows them."""

import contextlib
import io
import threading
from pathlib import Path
from typing import IO

from PIL import ExifTags, Image, ImageStat

from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.photos import code_points, colour
from d2ia_tf.photos.headers import FORMATS, check_size, open_stream
from d2ia_tf.photos.kinds import is_raw
from d2ia_tf.photos.orientation import sidecar_orientation

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_INVERSE = {6: 8, 8: 6}  # Each of the others undoes itself.
_LIBRAW_FLIP_AS_EXIF = (1, 2, 4, 3, 5, 8, 6, 7)
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JPEG_XL_STARTS = (b"\xff\x0a", b"\0\0\0\x0cJXL ")
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF")
_MOST_FRAMES, _MOST_FRAME_PIXELS = 60, 30_000_000  # that are looked at in one animation

# A scan near the limit takes over 1 GB to decode, so threads take turns at the large ones.
_LARGE_PIXELS = 50_000_000
_large_photo_turn = threading.RLock()


def open_photo(photo: PathLike | bytes, shortest_side: int, name: str = "image bytes") -> Image.Image:
    """The photo upright and in sRGB, shrunk by a whole factor that leaves both sides `shortest_side` long.

    `photo` is a path, or the content of an image file, which error messages call `name`.
    """
    if isinstance(photo, bytes):
        with reading(name, "a photo"):
            return _open(io.BytesIO(photo), name, shortest_side, may_be_raw=True)[0]
    path = Path(photo)
    with reading(path, "a photo"), path.open("rb") as file:
        image, orientation = _open(file, path, shortest_side, may_be_raw=is_raw(path))
    if (wanted := sidecar_orientation(path)) in (None, orientation):
        return image
    return _turned(_turned(image, _INVERSE.get(orientation, orientation)), wanted)


def _open(file: IO[bytes], name: object, shortest_side: int, may_be_raw: bool) -> tuple[Image.Image, int]:
    """Upright by the file's own orientation, and that orientation."""
    start = file.read(code_points.HEADER_BYTES)
    is_tiff = start.startswith(_TIFF_STARTS)
    # Most raw files are TIFFs whose first page is a thumbnail, so LibRaw is asked before Pillow.
    image = None if may_be_raw and is_tiff else open_stream(file, name)
    if image is None and start.startswith((_JPEG_START, *_JPEG_XL_STARTS)):
        from d2ia_tf.photos.rare_kinds import open_deep_jpeg, open_jpeg_xl

        file.seek(0)
        with _large_photo_turn:
            image = (open_deep_jpeg if start.startswith(_JPEG_START) else open_jpeg_xl)(file.read(), name)
    if image is None and may_be_raw:
        if developed := _open_raw(file, name, shortest_side):
            return developed
        image = open_stream(file, name)
    if image is None and is_tiff:
        from d2ia_tf.photos.deep_tiff import open_deep_tiff

        with _large_photo_turn:
            image = open_deep_tiff(file, name)
            return _decode(image, shortest_side), _exif_orientation(image)
    if image is None:
        raise InputError(f"{name}: is damaged, or is none of {', '.join(FORMATS)} or a camera's raw file")
    # These two plugins turn the pixels as they load, and then forget the orientation.
    applied = _exif_orientation(image) if image.format == "TIFF" else image.info.get("original_orientation")
    if image.format in _ANIMATIONS and getattr(image, "is_animated", False):
        image = _telling_frame(image)
    try:
        shown = _decode(image, shortest_side, stated=code_points.stated_in(image, start))
    except OSError:
        if not (start.startswith(_JPEG_START) and (whole := _without_end_marker(file, name, shortest_side))):
            raise
        shown = whole
    return shown, applied or _exif_orientation(image)


def _telling_frame(image: Image.Image) -> Image.Image:
    """The first frame, unless it has under half the contrast of another, as where the picture fades in."""
    contrasts = []
    with contextlib.suppress(EOFError, OSError):
        for index in range(min(_MOST_FRAMES, _MOST_FRAME_PIXELS // (image.width * image.height))):
            image.seek(index)
            contrasts.append(ImageStat.Stat(image.convert("L")).stddev[0])
    best = max(contrasts, default=0)
    is_faint = bool(contrasts) and contrasts[0] < best / 2
    image.seek(next(index for index, each in enumerate(contrasts) if each >= 0.95 * best) if is_faint else 0)
    return image


def _without_end_marker(file: IO[bytes], name: object, shortest_side: int) -> Image.Image | None:
    """A JPEG that lacks nothing else. If what follows its data changes no pixel, all of them were there."""
    file.seek(0)
    content, endings = file.read(), (_JPEG_END, b"\xaa" * 256 + _JPEG_END)
    images = (open_stream(io.BytesIO(content + ending), name) for ending in endings)
    shown = [_decode(image, shortest_side) for image in images if image]
    return shown[0] if len(shown) == 2 and shown[0] == shown[1] else None


def _open_raw(file: IO[bytes], name: object, shortest_side: int) -> tuple[Image.Image, int] | None:
    """Prefers the camera's own JPEG preview, which is far quicker than developing the sensor data."""
    import rawpy

    file.seek(0)
    try:
        raw = rawpy.imread(file)  # type: ignore[arg-type]
    except (rawpy.LibRawFileUnsupportedError, rawpy.LibRawIOError):
        return None
    with raw:
        check_size(name, raw.sizes.width, raw.sizes.height)
        orientation = _LIBRAW_FLIP_AS_EXIF[raw.sizes.flip]
        # The last is for the H.265 previews of Canon's HDR files.
        no_preview = rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError, NotImplementedError
        with contextlib.suppress(*no_preview):
            thumb = raw.extract_thumb()
            if thumb.format == rawpy.ThumbFormat.JPEG:
                preview = open_stream(io.BytesIO(bytes(thumb.data)), name)
                if preview and min(preview.size) >= shortest_side:
                    return _decode(preview, shortest_side, orientation), orientation
        half_size = min(raw.sizes.width, raw.sizes.height) >= 2 * shortest_side
        developed = raw.postprocess(half_size=half_size, use_camera_wb=True)
        return _decode(Image.fromarray(developed), shortest_side), orientation


def _decode(
    image: Image.Image,
    shortest_side: int,
    orientation: int | None = None,
    stated: code_points.CodePoints | None = None,
) -> Image.Image:
    full_size = image.size
    image.draft(None, (shortest_side, shortest_side))
    # A progressive JPEG is held whole while it is decoded, however small the result.
    width, height = full_size if image.info.get("progressive") else image.size
    with _large_photo_turn if width * height > _LARGE_PIXELS else contextlib.nullcontext():
        image.load()
        small = colour.to_eight_bits(image).reduce(max(1, min(image.size) // shortest_side))
    shown = colour.to_srgb(small, image.info.get("icc_profile"), stated)
    return _turned(shown, orientation or _exif_orientation(image))


def _turned(image: Image.Image, orientation: int | None) -> Image.Image:
    return image.transpose(_UPRIGHT[orientation]) if orientation in _UPRIGHT else image


def _exif_orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # A viewer shows a photo whose EXIF block is damaged, so we do too.
        return 1
