"""What a file is, going by its name."""

import os
from pathlib import Path

from d2ia_tf.files import PathLike


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


RAW_SUFFIXES = _suffixes(
    "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw"
)
CAMERA_SUFFIXES = _suffixes("jpg jpeg heic heif hif")  # of what a camera saves beside a raw file
PHOTO_SUFFIXES = RAW_SUFFIXES | CAMERA_SUFFIXES | _suffixes("jpe jfif png webp tif tiff avif jxl bmp gif")
UNREAD_SUFFIXES = _suffixes(
    "jxr wdp jp2 j2k jpf jpx jps mpo psd psb xcf kra ora afphoto exr hdr tga pcx pcd pbm pgm ppm pnm "
    "pfm qoi bpg dds fits svg eps raw x3f fff gpr ori cap eip k25 dcs mdc bay ari insp "
    "3gp avi m2ts m4v mkv mov mp4 mpeg mpg mts webm wmv"
)
# The folders that Apple's programs, Lightroom and Capture One keep for themselves.
PACKAGE_SUFFIXES = _suffixes(
    "photoslibrary photolibrary migratedphotolibrary aplibrary migratedaplibrary lrdata lrlibrary cocatalog"
)


def is_photo_name(name: str) -> bool:
    return not name.startswith(".") and name[name.rfind(".") :].lower() in PHOTO_SUFFIXES


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def is_file(path: PathLike) -> bool:
    """Unlike `Path.is_file`, false for a name that is too long."""
    return os.path.isfile(path)  # noqa: PTH113
