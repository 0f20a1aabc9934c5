"""Opening photos as a viewer shows them."""

import contextlib
import io
import threading
from pathlib import Path

from PIL import ExifTags, Image

from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.photos import colour
from d2ia_tf.photos.finding import is_raw
from d2ia_tf.photos.headers import FORMATS, check_size, open_header, open_stream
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

# A scan near the limit takes over 1 GB to decode, so threads take turns at the large ones.
_LARGE_PIXELS = 50_000_000
_large_photo_turn = threading.RLock()


def open_photo(path: PathLike, shortest_side: int) -> Image.Image:
    """The photo upright and in sRGB, shrunk by a whole factor that leaves both sides `shortest_side` long."""
    path = Path(path)
    with reading(path, "a photo"):
        image, orientation = (_open_raw if is_raw(path) else _open_ordinary)(path, shortest_side)
    if (wanted := sidecar_orientation(path)) in (None, orientation):
        return image
    return _turned(_turned(image, _INVERSE.get(orientation, orientation)), wanted)


def _open_ordinary(path: Path, shortest_side: int) -> tuple[Image.Image, int]:
    """Upright by the file's own orientation, and that orientation."""
    image = open_header(path)
    if image is None:
        return _open_deep(path, shortest_side)
    with image:
        # These two plugins turn the pixels as they load, and then forget the orientation.
        applied = (
            _exif_orientation(image) if image.format == "TIFF" else image.info.get("original_orientation")
        )
        return _decode(image, shortest_side), applied or _exif_orientation(image)


def _open_deep(path: Path, shortest_side: int) -> tuple[Image.Image, int]:
    with path.open("rb") as file:
        if file.read(4) not in _TIFF_STARTS:
            raise InputError(f"{path}: is damaged, or is none of {', '.join(FORMATS)}")
    from d2ia_tf.photos.deep_tiff import open_deep_tiff

    with _large_photo_turn:
        image = open_deep_tiff(path)
        return _decode(image, shortest_side), _exif_orientation(image)


def _open_raw(path: Path, shortest_side: int) -> tuple[Image.Image, int]:
    """Prefers the camera's own JPEG preview, which is far quicker than developing the sensor data."""
    import rawpy

    with path.open("rb") as file, rawpy.imread(file) as raw:
        check_size(path, raw.sizes.width, raw.sizes.height)
        orientation = _LIBRAW_FLIP_AS_EXIF[raw.sizes.flip]
        with contextlib.suppress(rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            thumb = raw.extract_thumb()
            if thumb.format == rawpy.ThumbFormat.JPEG:
                jpeg = bytes(thumb.data)
                preview = open_stream(io.BytesIO(jpeg), jpeg[:16], path)
                if preview and min(preview.size) >= shortest_side:
                    return _decode(preview, shortest_side, orientation), orientation
        half_size = min(raw.sizes.width, raw.sizes.height) >= 2 * shortest_side
        developed = raw.postprocess(half_size=half_size, use_camera_wb=True)
        return _decode(Image.fromarray(developed), shortest_side), orientation


def _decode(image: Image.Image, shortest_side: int, orientation: int | None = None) -> Image.Image:
    full_size = image.size
    image.draft(None, (shortest_side, shortest_side))
    # A progressive JPEG is held whole while it is decoded, however small the result.
    width, height = full_size if image.info.get("progressive") else image.size
    with _large_photo_turn if width * height > _LARGE_PIXELS else contextlib.nullcontext():
        image.load()
        small = colour.to_eight_bits(image).reduce(max(1, min(image.size) // shortest_side))
    shown = colour.to_srgb(small, image.info.get("icc_profile"))
    return _turned(shown, orientation or _exif_orientation(image))


def _turned(image: Image.Image, orientation: int | None) -> Image.Image:
    return image.transpose(_UPRIGHT[orientation]) if orientation in _UPRIGHT else image


def _exif_orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # A viewer shows a photo whose EXIF block is damaged, so we do too.
        return 1
