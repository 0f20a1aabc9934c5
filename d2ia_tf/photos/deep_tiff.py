"""TIFFs that Pillow does not read, such as the floating-point colour that raw editors export."""

from typing import IO

import numpy as np
import tifffile
from PIL import ExifTags, Image

from d2ia_tf.errors import InputError
from d2ia_tf.photos import colour
from d2ia_tf.photos.headers import check_size

_STRIP_ROWS = 256
_MODES: dict[int, str] = {
    tifffile.PHOTOMETRIC.MINISBLACK: "L",
    tifffile.PHOTOMETRIC.RGB: "RGB",
    tifffile.PHOTOMETRIC.SEPARATED: "CMYK",
}
_ALPHAS = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)


def open_deep_tiff(file: IO[bytes], name: object) -> Image.Image:
    """Its first page in 8 bits, with its profile and orientation noted but not applied."""
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        check_size(name, page.imagewidth, page.imagelength)
        if page.photometric not in _MODES or page.imagedepth > 1:
            raise InputError(f"{name}: is a kind of TIFF that cannot be read; save it as RGB or grey")
        check_size(
            name, page.imagewidth, page.imagelength * page.samplesperpixel // 4
        )  # spare channels count
        samples = page.asarray()
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        samples, colours = np.atleast_3d(samples), len(mode := _MODES[page.photometric])
        has_alpha = bool(page.extrasamples) and page.extrasamples[0] in _ALPHAS
        levels = _to_levels(samples[..., : colours + has_alpha], colours, page.bitspersample)
        if mode == "CMYK":
            image = _inks(levels, has_alpha and page.extrasamples[0] == tifffile.EXTRASAMPLE.UNASSALPHA)
        else:
            image = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
        image.info["icc_profile"] = page.iccprofile
        image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
        return image


def _inks(levels: np.ndarray, needs_alpha: bool) -> Image.Image:
    """Where there is no ink, the white paper shows, so inks that are multiplied by alpha lie over white."""
    inks = (levels[..., :4] * levels[..., 4:].astype(np.uint16) // 255) if needs_alpha else levels[..., :4]
    return Image.frombytes("CMYK", levels.shape[1::-1], inks.astype(np.uint8).tobytes())


def _to_levels(samples: np.ndarray, colours: int, bits: int) -> np.ndarray:
    if samples.dtype.kind == "f":
        # Highlights may lie far above white, so the median chooses the range.
        sparse = samples[::4, ::4, :colours].astype(np.float32)
        lit = sparse[sparse > 0]
        white = colour.float_white(float(np.median(lit)) if lit.size else 0)
    else:
        white = 2 ** (bits - (samples.dtype.kind == "i")) - 1
    levels = np.empty(samples.shape, np.uint8)
    for top in range(0, len(samples), _STRIP_ROWS):
        levels[top : top + _STRIP_ROWS] = colour.to_levels(samples[top : top + _STRIP_ROWS], white)
    return levels
