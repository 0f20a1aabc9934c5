"""What the self-contained HTML pages share: templates that escape all text, and embedded photos."""

import base64
import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TextIO

import jinja2
from PIL import Image

from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike, whole_file
from d2ia_tf.photos.decoding import open_photo

THUMBNAIL_SIDE = 384
_OWN_FILES = jinja2.PackageLoader("d2ia_tf.runtime.printing")
TEMPLATES = jinja2.Environment(
    loader=_OWN_FILES,
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def templates_of(package: str) -> jinja2.Environment:
    """Another package's templates, which may use the parts and styles of ours."""
    return TEMPLATES.overlay(loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), _OWN_FILES]))


@contextmanager
def whole_page(path: PathLike, photos: Collection[PathLike] = ()) -> Iterator[TextIO]:
    """The page is no more readable than the `photos` that it shows; the block may add to them."""
    # A file name need not be valid Unicode, and one such name must not cost the whole page.
    with whole_file(path, photos) as draft, draft.open("w", encoding="utf-8", errors="replace") as page:
        yield page


def embedded_photo(path: PathLike, longest_side: int) -> str:
    """A data URL of the shrunk photo. It has none of the metadata, since pages get passed around."""
    photo = open_photo(path, longest_side * 2 // 3)
    photo.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    photo.info.clear()
    encoded = io.BytesIO()
    photo.save(encoded, "JPEG", quality=82)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


def thumbnail(path: PathLike | None) -> str | None:
    """None where there is no readable photo: the tags are worth showing without it."""
    try:
        return None if path is None else embedded_photo(path, THUMBNAIL_SIDE)
    except InputError:
        return None
