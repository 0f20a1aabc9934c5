"""A page of photos with their tag subsets, written while they are tagged."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from d2ia_tf.files import PathLike
from d2ia_tf.runtime.printing.pages import TEMPLATES, thumbnail, whole_page

AddPhoto = Callable[[Mapping[str, Any], PathLike | None], None]


@contextmanager
def write_gallery(path: PathLike, title: str, folders: Sequence[PathLike] = ()) -> Iterator[AddPhoto]:
    """Yields `add(record, photo)`. The page replaces `path` only once the block ends without an error.

    `folders` are those that the user named. Pages get passed on, so a photo's path is shown from there down.
    """
    parts: Any = TEMPLATES.get_template("gallery.html").module
    shown: list[PathLike] = []
    with whole_page(path, shown) as page:

        def add(record: Mapping[str, Any], photo: PathLike | None = None) -> None:
            if photo is not None:
                shown.append(photo)
                record = {**record, "image": _short_name(Path(record["image"]), folders)}
            page.write(parts.card(record, thumbnail(photo)))

        page.write(parts.opening(title))
        yield add
        page.write(parts.closing())


def _short_name(photo: Path, folders: Sequence[PathLike]) -> str:
    if not photo.anchor and ".." not in photo.parts:
        return photo.as_posix()
    inside = (photo.relative_to(folder) for folder in map(Path, folders) if folder in photo.parents)
    return next(inside, Path(photo.name)).as_posix()
