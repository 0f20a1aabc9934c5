"""Running converted graphs with LiteRT, and keeping them in the user's cache. It needs no TensorFlow."""

import hashlib
import json
import os
import queue
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import lazy_loader
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from d2ia_tf.backbones.cache import file_checksum, private_folder
from d2ia_tf.backbones.hardware import core_count, has_gpu
from d2ia_tf.backbones.quiet import without_stderr
from d2ia_tf.files import whole_file, write_text

filelock = lazy_loader.load("filelock")  # It takes a twentieth of a second, and only converting needs it.
_RETRY_SECONDS = 7 * 24 * 3600


class ConversionError(Exception):
    """LiteRT lacks an operation of the graph, or there is no memory or disk for converting it."""


def is_preferred() -> bool:
    """LiteRT starts in a fraction of TensorFlow's time, but uses no GPU, and needs a place for its files."""
    try:
        return os.access(private_folder("converted"), os.W_OK) and not has_gpu()
    except OSError:
        return False


def source_digest(files: Iterable[Path]) -> str:
    """Of the code that defines a graph, so that an upgrade or an edit never meets an old conversion."""
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(files))).hexdigest()


class Runner:
    """A converted graph that up to `workers` threads run side by side, each on its share of the cores."""

    def __init__(self, path: Path, workers: int = 1) -> None:
        # LiteRT maps a file, which is quickest, but on Windows cannot open a path that is not ASCII.
        self._model = (
            {"model_path": str(path)} if str(path).isascii() else {"model_content": path.read_bytes()}
        )
        self._threads = max(1, core_count() // workers)
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        with without_stderr():  # LiteRT announces its first interpreter.
            first = self._load()
        for worker in [*[None] * (workers - 1), first]:  # The others load when they are first needed.
            self._idle.put(worker)

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        worker = self._idle.get()
        try:
            worker = worker or self._load()
            return worker(**inputs)
        finally:
            self._idle.put(worker)

    def _load(self) -> Any:
        interpreter = Interpreter(**self._model, num_threads=self._threads)
        interpreter.allocate_tensors()
        return interpreter.get_signature_runner()


class Converted:
    """The place in the cache for the graph that `key` describes, and for a note of JSON beside it.

    Of each `kind`, the `keep` that were last used stay.
    """

    def __init__(self, kind: str, key: object, keep: int) -> None:
        name = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]
        self._graph = private_folder("converted") / f"{kind}-{name}.graph"
        self._note, self._failure = self._graph.with_suffix(".json"), self._graph.with_suffix(".failed")
        self._kind, self._keep = kind, keep

    def note(self) -> dict[str, Any] | None:
        """None unless both files are there, and are as they were written."""
        with suppress(OSError, ValueError):
            seal, text = self._note.read_text("utf-8").split("\n", 1)
            if seal == self._seal(text):
                self._note.touch()
                return json.loads(text)
        return None

    def path(self, convert: Callable[[], bytes], note: dict[str, Any] | None = None) -> Path:
        """The graph's file, which `convert` makes if need be. A failure is not tried again for a week."""
        if self.note() is not None:
            return self._graph
        with suppress(OSError):
            if time.time() - self._failure.stat().st_mtime < _RETRY_SECONDS:
                raise ConversionError(f"{self._failure.read_text('utf-8')}; to retry, delete {self._failure}")
        try:
            # Converting a tower takes gigabytes, so processes take turns, and the later ones find it done.
            with filelock.FileLock(self._graph.with_name(f"{self._kind}.lock")):
                if self.note() is None:
                    self._store(convert(), json.dumps(note or {}))
        except (ConversionError, OSError) as error:
            with suppress(OSError):
                write_text(self._failure, str(error))
            raise ConversionError(error) from error
        return self._graph

    def _store(self, graph: bytes, text: str) -> None:
        with whole_file(self._graph) as draft:
            draft.write_bytes(graph)
        write_text(self._note, f"{self._seal(text)}\n{text}")
        with suppress(OSError):
            notes = sorted(self._note.parent.glob(f"{self._kind}-*.json"), key=os.path.getmtime)
            for old in notes[: -self._keep]:
                for file in old.parent.glob(f"{old.stem}.*"):
                    file.unlink()

    def _seal(self, text: str) -> str:
        return hashlib.sha256((file_checksum(self._graph) + text).encode()).hexdigest()
