"""From any of Pillow's pixel modes to the sRGB that a viewer shows."""

import functools
import io

import numpy as np
from PIL import Image, ImageCms, ImageStat

from d2ia_tf.photos import code_points

_STRIP_ROWS = 256
_LIGHT = 215  # of 255: a picture that is lighter on average would vanish on white


def to_eight_bits(image: Image.Image) -> Image.Image:
    """The image in a mode that can be averaged: L, LA, RGB, RGBA or CMYK."""
    if image.mode.startswith(("I", "F")):
        return _scale_deep_grey(image)
    if image.mode in ("LA", "RGBA", "CMYK"):
        return image
    if image.has_transparency_data:
        return image.convert("RGBA")
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def to_srgb(
    image: Image.Image, icc_profile: bytes | None, stated: code_points.CodePoints | None = None
) -> Image.Image:
    """Applies the profile, or else the `stated` colours, to an image from `to_eight_bits`.

    What is transparent is laid over white, or over black where the rest is nearly white itself.
    """
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    opaque = image if alpha is None else image.convert(image.mode[:-1])
    transform = _transform(icc_profile, opaque.mode) if isinstance(icc_profile, bytes) else None
    shown = opaque.convert("RGB") if transform is None else transform.apply(opaque)
    if transform is None and stated:
        shown = code_points.to_srgb(shown, stated)
    if alpha is None:
        return shown
    is_light = alpha.getbbox() and ImageStat.Stat(shown.convert("L"), alpha).mean[0] > _LIGHT
    return Image.composite(shown, Image.new("RGB", shown.size, "black" if is_light else "white"), alpha)


def to_levels(samples: np.ndarray, white: float) -> np.ndarray:
    return np.nan_to_num(samples.astype(np.float32) * (255 / white)).clip(0, 255).round().astype(np.uint8)


def float_white(bright: float, usual: tuple[int, ...] = (1, 255, 65535)) -> float:
    """32-bit files state no range, so take the first usual one that holds `bright`, with room to spare."""
    return next((white for white in usual if bright <= 2 * white), 2**31)


def _scale_deep_grey(image: Image.Image) -> Image.Image:
    """Pillow's `convert` clips at 255, which turns a 16-bit photo white. Strips keep a scan's memory low."""
    white = _white_level(image)
    grey = Image.new("L", image.size)
    for top in range(0, image.height, _STRIP_ROWS):
        strip = np.asarray(image.crop((0, top, image.width, min(top + _STRIP_ROWS, image.height))))
        grey.paste(Image.fromarray(to_levels(strip, white)), (0, top))
    return grey


def _white_level(image: Image.Image) -> float:
    if image.mode.startswith("I;16"):
        return 65535
    brightest = np.max(image.getextrema())
    return float_white(brightest) if image.mode == "F" else float_white(brightest, (65535,))


@functools.lru_cache(maxsize=16)
def _transform(icc_profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):  # Viewers ignore a profile that is damaged or for another mode.
        return None
