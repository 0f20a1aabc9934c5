"""Serving the review page on this computer only."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import waitress

from d2ia_tf.backbones.quiet import load_tensorflow
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.photos.sidecars import SidecarWriter
from d2ia_tf.review.address import LOOPBACK, listen
from d2ia_tf.review.app import create_app
from d2ia_tf.review.library import Library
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
    on_ready: Callable[[str], None] | None = None,
) -> None:
    """Serves the page until interrupted. `on_ready` is given its address; by default that is printed.

    `model` is a tagger, its file or a shipped tagger's name, by default `everyday`. `port` is by default
    8642, or any free one if that is taken; 0 is any free one. `xmp_name` names new sidecars, as for `tag`.
    `backbone` is a folder with the weights of the model's backbone.
    """

    def load() -> Suggester:
        load_tensorflow()
        from d2ia_tf.review.model import ModelSuggester

        return ModelSuggester(model, backbone)

    if isinstance(model, str | os.PathLike) and not model_file(model).exists():
        raise InputError(f"{model}: no such file")
    serve(Library(Path(folder), SidecarWriter(xmp_name)), load, port, on_ready or _announce)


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
