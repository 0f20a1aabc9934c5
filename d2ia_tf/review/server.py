"""Serving the review page on this computer only."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import waitress

from d2ia_tf.backbones.pretrained import find_pretrained
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.photos.finding import Patterns
from d2ia_tf.photos.sidecars import SidecarWriter
from d2ia_tf.review.address import LOOPBACK, listen
from d2ia_tf.review.app import create_app
from d2ia_tf.review.library import Library
from d2ia_tf.review.model import ModelSuggester
from d2ia_tf.review.suggester import Suggester
from d2ia_tf.review.worker import Worker
from d2ia_tf.runtime.shipped import model_file

if TYPE_CHECKING:
    from d2ia_tf.models.tagger import Tagger

_THREADS = 8  # a browser holds six connections, and thumbnails can take them all


def serve_review(
    folder: PathLike,
    model: "Tagger | PathLike | None" = None,
    port: int | None = None,
    *,
    xmp_name: Literal["digikam", "lightroom"] = "digikam",
    backbone: PathLike | None = None,
    language: str | None = None,
    skip: Patterns = (),
    on_ready: Callable[[str], None] | None = None,
) -> None:
    """Serves the page until interrupted. `on_ready` is given its address; by default that is printed.

    `model` is a tagger, its file or a shipped tagger's name. By default it is what the folder has learned, or
    else `everyday`. `port` is by default the folder's last one, 8642 or any free one; 0 is any free one.
    `xmp_name` names new sidecars, as for `tag`. `backbone` is a folder with the backbone's weights.
    `language` is that of `everyday`'s tags; a learned model keeps the tags that it has.
    """

    if backbone is not None:
        find_pretrained(backbone)
    with tempfile.TemporaryDirectory() as scratch:
        if model is None or isinstance(model, str | os.PathLike):
            path = model
        else:
            model.save(path := Path(scratch, "given.keras"))
        if path is not None and not model_file(path).is_file():
            raise InputError(f"{path}: no such file")
        library = Library(Path(folder), SidecarWriter(xmp_name), skip)
        serve(
            library,
            lambda: ModelSuggester(library.folder, path, backbone, language),
            port,
            on_ready or _announce,
        )


def serve(
    library: Library, load: Callable[[], Suggester], port: int | None, on_ready: Callable[[str], None]
) -> None:
    listener, secret = listen(library.folder, port)
    with listener, Worker(library, load) as worker:
        app = create_app(library, worker, secret)
        server = waitress.create_server(app, sockets=[listener], threads=_THREADS)
        try:
            on_ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/{secret}/")
            server.run()
        finally:
            server.close()


def _announce(address: str) -> None:
    print(f"Open {address} in your browser. Each decision is saved at once; Ctrl+C stops.", flush=True)
