"""Where a photo's sidecars are."""

from pathlib import Path

from d2ia_tf.photos.kinds import PHOTO_SUFFIXES, is_file, is_raw

_ALL_CASES = {case for suffix in PHOTO_SUFFIXES for case in (suffix, suffix.upper(), suffix.title())}


def sidecar_path(photo: Path, *, keep_suffix: bool) -> Path:
    """Ends in `.xmp`, unless only a sidecar with `.XMP` is there."""
    stem = photo.name if keep_suffix else photo.stem
    return _existing(photo, stem) or photo.with_name(f"{stem}.xmp")


def existing_sidecars(photo: Path) -> list[Path]:
    """`photo.xmp`, then `photo.jpg.xmp`, which overrules it."""
    return [path for stem in dict.fromkeys([photo.stem, photo.name]) if (path := _existing(photo, stem))]


def belongs_to(sidecar: Path, photo: Path) -> bool:
    """Whether it can only mean this photo. Of a raw file and its JPEG, Lightroom's `1.xmp` means the raw."""
    if sidecar.stem == photo.name:
        return True
    stem = str(photo.with_suffix(""))
    namesakes = (Path(stem + suffix) for suffix in ("", *_ALL_CASES) if is_file(stem + suffix))
    return all(is_raw(photo) and not is_raw(other) for other in namesakes if not other.samefile(photo))


def _existing(photo: Path, stem: str) -> Path | None:
    start = str(photo).removesuffix(photo.name) + stem
    return next((Path(name) for name in (f"{start}.xmp", f"{start}.XMP") if is_file(name)), None)
