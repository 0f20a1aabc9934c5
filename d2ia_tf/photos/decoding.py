"""Finding photos, and opening them as a viewer shows them."""

import contextlib
import io
import threading
import warnings
from pathlib import Path

import pillow_heif
import rawpy
from PIL import ExifTags, Image, UnidentifiedImageError

from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.limits import MAX_PIXELS
from d2ia_tf.photos import colour
from d2ia_tf.photos.finding import find_photos as find_photos
from d2ia_tf.photos.finding import is_raw
from d2ia_tf.photos.orientation import sidecar_orientation as sidecar_orientation

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "BMP", "GIF")
# Synology drives keep thumbnails in the first, and Archive Utility resource forks in the second.
_SYSTEM_FOLDERS = ("@eaDir", "__MACOSX")

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_LIBRAW_FLIP_AS_EXIF = (1, 2, 4, 3, 5, 8, 6, 7)

# A scan near the limit takes over 1 GB to decode, so threads take turns at the large ones.
_LARGE_PIXELS = 50_000_000
_large_photo_turn = threading.Lock()

pillow_heif.register_heif_opener()
# Pillow's own limit, which has no per-call setting, would refuse large scans that ours allows.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("error", category=Image.DecompressionBombWarning)


def open_photo(path: PathLike, shortest_side: int) -> Image.Image:
    """The photo upright and in sRGB, shrunk by a whole factor that leaves both sides `shortest_side` long."""
    path = Path(path)
    with reading(path, "a photo"):
        if is_raw(path):
            return _open_raw(path, shortest_side)
        with open_header(path) as image:
            return _decode(image, shortest_side)


def open_header(path: Path) -> Image.Image:
    """A photo other than a raw file, with its size checked and its pixels not yet read."""
    try:
        image = Image.open(path, formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _too_large(path) from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: is damaged, or is none of {', '.join(_FORMATS)}") from error
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise _too_large(path)
    return image


def _too_large(path: Path) -> InputError:
    return InputError(f"{path}: has more than {MAX_PIXELS:,} pixels, the limit; save a smaller copy")


def _decode(image: Image.Image, shortest_side: int, orientation: int | None = None) -> Image.Image:
    full_size = image.size
    image.draft(None, (shortest_side, shortest_side))
    # A progressive JPEG is held whole while it is decoded, however small the result.
    width, height = full_size if image.info.get("progressive") else image.size
    with _large_photo_turn if width * height > _LARGE_PIXELS else contextlib.nullcontext():
        image.load()
        small = colour.to_eight_bits(image).reduce(max(1, min(image.size) // shortest_side))
    shown = colour.to_srgb(small, image.info.get("icc_profile"))
    turn = _UPRIGHT.get(orientation or _exif_orientation(image))
    return shown if turn is None else shown.transpose(turn)


def _exif_orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # A viewer shows a photo whose EXIF block is damaged, so we do too.
        return 1


def _open_raw(path: Path, shortest_side: int) -> Image.Image:
    """Prefers the camera's own JPEG preview, which is far quicker than developing the sensor data."""
    with path.open("rb") as file, rawpy.imread(file) as raw:
        if raw.sizes.width * raw.sizes.height > MAX_PIXELS:
            raise _too_large(path)
        with contextlib.suppress(rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            thumb = raw.extract_thumb()
            if thumb.format == rawpy.ThumbFormat.JPEG:
                preview = Image.open(io.BytesIO(bytes(thumb.data)), formats=["JPEG"])
                if min(preview.size) >= shortest_side:
                    return _decode(preview, shortest_side, _LIBRAW_FLIP_AS_EXIF[raw.sizes.flip])
        half_size = min(raw.sizes.width, raw.sizes.height) >= 2 * shortest_side
        developed = raw.postprocess(half_size=half_size, use_camera_wb=True)
        return _decode(Image.fromarray(developed), shortest_side)
