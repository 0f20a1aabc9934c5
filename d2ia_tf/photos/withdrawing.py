"""Taking our undecided suggestions out of a library."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tqdm import tqdm

from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.photos.finding import Patterns, find_photos
from d2ia_tf.photos.sidecar_files import existing_sidecars
from d2ia_tf.photos.sidecars import SidecarWriter


@dataclass
class Withdrawn:
    suggestions: int = 0
    photos: int = 0  # that had any
    sidecars: int = 0  # that were deleted


def withdraw(
    folder: PathLike | Iterable[PathLike],
    *,
    skip: Patterns = (),
    on_error: Callable[[InputError], None] | None = None,
) -> Withdrawn:
    """Removes the suggestions that await a decision, and each sidecar of ours that holds nothing else.

    They do not count as rejected. A sidecar that cannot be read raises, unless `on_error` takes its error.
    """
    roots = list(folder) if isinstance(folder, Iterable) and not isinstance(folder, str) else [folder]
    writer, done = SidecarWriter(), Withdrawn()
    photos = find_photos(roots, skip=skip, everything=True)
    for photo in tqdm(photos, "withdrawing", unit="photo", disable=None):
        try:
            sidecars = existing_sidecars(photo)
            count = writer.withdraw(photo) if sidecars else 0
        except InputError as error:
            if on_error is None:
                raise
            on_error(error)
            continue
        done.suggestions += count
        done.photos += count > 0
        done.sidecars += sum(not sidecar.exists() for sidecar in sidecars)
    return done
