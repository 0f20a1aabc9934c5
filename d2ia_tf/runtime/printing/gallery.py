"""A page of photos with their tag subsets, written while they are tagged."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from d2ia_tf.files import PathLike
from d2ia_tf.runtime.printing.pages import TEMPLATES, thumbnail, whole_page

AddPhoto = Callable[[Mapping[str, Any], PathLike | None], None]


@contextmanager
def write_gallery(path: PathLike, title: str) -> Iterator[AddPhoto]:
    """Yields `add(record, photo)`. The page replaces `path` only once the block ends without an error."""
    parts: Any = TEMPLATES.get_template("gallery.html").module
    with whole_page(path) as page:

        def add(record: Mapping[str, Any], photo: PathLike | None = None) -> None:
            page.write(parts.card(record, thumbnail(photo)))

        page.write(parts.opening(title))
        yield add
        page.write(parts.closing())
