"""A raw file and the JPEG that the camera saved beside it are one photo."""

from contextlib import suppress
from pathlib import Path

from d2ia_tf.errors import InputError
from d2ia_tf.photos.kinds import CAMERA_SUFFIXES, RAW_SUFFIXES, is_file, is_raw
from d2ia_tf.photos.metadata import capture_time


def twins_of(photo: Path) -> list[Path]:
    """The files of this photo, with the JPEG first. They share a folder and a stem."""
    is_jpeg = photo.suffix.lower() in CAMERA_SUFFIXES
    raws = _namesakes(photo, RAW_SUFFIXES) if is_jpeg or is_raw(photo) else []
    jpegs = raws and ([photo] if is_jpeg else _namesakes(photo, CAMERA_SUFFIXES)[:1])
    files = [*jpegs, *(raw for raw in raws if jpegs and _is_one_shot(jpegs[0], raw))]
    return files if photo in files else [photo]


def _namesakes(photo: Path, suffixes: frozenset[str]) -> list[Path]:
    """One for each suffix, since a disk that ignores case finds a file under every spelling."""
    stem, own = str(photo.with_suffix("")), photo.suffix
    spellings = ((own,) if own.lower() == suffix else (suffix.upper(), suffix) for suffix in sorted(suffixes))
    found = (next((stem + each for each in cases if is_file(stem + each)), None) for cases in spellings)
    return [Path(name) for name in found if name]


def _is_one_shot(jpeg: Path, raw: Path) -> bool:
    """Two cameras, or one whose counter began again, can give two photos one name."""
    with suppress(InputError):
        if (first := capture_time(jpeg)) and (second := capture_time(raw)):
            # Minutes and seconds, since a corrected time zone often reaches only one of the files.
            return first[-5:] == second[-5:]
    return True
