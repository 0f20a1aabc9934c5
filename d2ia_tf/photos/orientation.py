"""The rotation that a photo manager noted in a sidecar."""

from contextlib import suppress
from pathlib import Path

from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.photos.metadata import read_properties
from d2ia_tf.photos.sidecar_files import belongs_to, existing_sidecars
from d2ia_tf.photos.sidecar_record import SidecarRecord
from d2ia_tf.photos.xmp import Packet

ORIENTATION_KEY = "Xmp.tiff.Orientation"


def sidecar_orientation(photo: PathLike) -> int | None:
    """From 1 to 8 as in EXIF, whose value it replaces. Cheap enough for a cache's key."""
    photo = Path(photo)
    for sidecar in reversed(existing_sidecars(photo)):
        with suppress(InputError, OSError):  # A damaged sidecar does not cost the photo.
            content = sidecar.read_bytes()
            if b"Orientation" in content and (found := _stated(content)) and belongs_to(sidecar, photo):
                return found
    return None


def _stated(content: bytes) -> int | None:
    properties = read_properties(Packet(content), "a sidecar")
    value = "".join(properties.get(ORIENTATION_KEY, [])).strip()
    # Our own copy of the photo's value says nothing new, and goes stale when the photo is rotated.
    is_copy = value in SidecarRecord.read(properties).copied_orientation
    return int(value) if value in list("12345678") and not is_copy else None
