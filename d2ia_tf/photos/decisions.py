"""What a person made of our suggestions. It is kept in the sidecar, and so moves with the photo."""

from dataclasses import dataclass
from pathlib import Path

from d2ia_tf.files import PathLike
from d2ia_tf.photos.layers import Layers
from d2ia_tf.photos.sidecar_files import existing_sidecars
from d2ia_tf.semantics.names import tidy_tag


@dataclass(frozen=True)
class Decisions:
    """`rejected` includes what was deleted in a photo manager, and `suggested` is what awaits a decision."""

    accepted: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    suggested: tuple[str, ...] = ()


def read_decisions(photo: PathLike) -> Decisions:
    photo = Path(photo)
    if not existing_sidecars(photo):
        return Decisions()
    layers = Layers(photo)
    parts = (layers.accepted, layers.rejected, layers.suggested)
    return Decisions(*(tuple(map(tidy_tag, part)) for part in parts))
