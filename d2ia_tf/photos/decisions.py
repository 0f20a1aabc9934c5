"""What a person made of our suggestions. It is kept in the sidecar, and so moves with the photo."""

from dataclasses import dataclass, field
from pathlib import Path

from d2ia_tf.files import PathLike
from d2ia_tf.photos.shot import Shot
from d2ia_tf.photos.sidecar_files import existing_sidecars
from d2ia_tf.photos.twins import twins_of
from d2ia_tf.semantics.names import tidy_tag


@dataclass(frozen=True)
class Decisions:
    """`rejected` includes what was deleted in a photo manager, and `suggested` is what awaits a decision."""

    accepted: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    suggested: tuple[str, ...] = ()
    finished: bool = field(default=False, compare=False)  # a review left no suggestion undecided


def read_decisions(photo: PathLike) -> Decisions:
    if not _has_sidecar(Path(photo)):
        return Decisions()
    shot = Shot(Path(photo))
    accepted, rejected, suggested = (
        tuple(map(tidy_tag, tags)) for tags in (shot.accepted, shot.rejected, shot.suggested)
    )
    return Decisions(accepted, rejected, suggested, shot.finished)


def was_tagged(photo: Path) -> bool:
    """Whether we have written a sidecar for it, and not withdrawn it."""
    return _has_sidecar(photo) and any(layers.ours for layers in Shot(photo).files.values())


def _has_sidecar(photo: Path) -> bool:
    return any(map(existing_sidecars, twins_of(photo)))
