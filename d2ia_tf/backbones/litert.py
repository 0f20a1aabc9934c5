"""Running converted graphs with LiteRT, and keeping them in the user's cache. It needs no TensorFlow."""

import functools
import hashlib
import importlib
import json
import os
import queue
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from d2ia_tf.backbones.cache import cache_folder, file_checksum
from d2ia_tf.backbones.quiet import without_stderr
from d2ia_tf.files import whole_file, write_text

# The drivers of NVIDIA, of WSL and of AMD. Without one, TensorFlow need not be loaded to be asked for a GPU.
_GPU_DEVICES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")
_MOST_THREADS = 16


class ConversionError(Exception):
    """LiteRT lacks an operation of the graph, or cannot hold its weights."""


def is_preferred() -> bool:
    """LiteRT starts in a fraction of TensorFlow's time, but uses no GPU, and needs a place for its files."""
    try:
        (folder := cache_folder() / "converted").mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK) and not _has_gpu()


def core_count() -> int:
    with suppress(KeyError, ValueError):
        return max(1, int(os.environ["OMP_NUM_THREADS"]))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def source_digest(files: Iterable[Path]) -> str:
    """Of the code that defines a graph, so that an upgrade or an edit never meets an old conversion."""
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(files))).hexdigest()


class Runner:
    """A converted graph that up to `workers` threads run side by side, each on its share of the cores."""

    def __init__(self, path: Path, workers: int = 1) -> None:
        self._path, self._threads = path, max(1, core_count() // workers)
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        with without_stderr():  # LiteRT announces its first interpreter.
            first = self._load()
        for lane in [*[None] * (workers - 1), first]:  # The others load when they are first needed.
            self._idle.put(lane)

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        lane = self._idle.get()
        try:
            lane = lane or self._load()
            return lane(**inputs)
        finally:
            self._idle.put(lane)

    def _load(self) -> Any:
        from ai_edge_litert.interpreter import Interpreter

        interpreter = Interpreter(str(self._path), num_threads=self._threads)
        interpreter.allocate_tensors()
        return interpreter.get_signature_runner()


class Converted:
    """The place in the cache for the graph that `key` describes, and for a note of JSON beside it.

    Of each `kind`, the `keep` that were last used stay.
    """

    def __init__(self, kind: str, key: object, keep: int) -> None:
        name = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]
        self._graph = cache_folder() / "converted" / f"{kind}-{name}.tflite"
        self._note = self._graph.with_suffix(".json")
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
        """The graph's file, which `convert` makes if need be."""
        if self.note() is None:
            from filelock import FileLock

            # Converting a tower takes gigabytes, so processes take turns, and the later ones find it done.
            with FileLock(self._graph.with_name(f"{self._kind}.lock")):
                if self.note() is None:
                    self._store(convert(), json.dumps(note or {}))
        return self._graph

    def _store(self, graph: bytes, text: str) -> None:
        with whole_file(self._graph) as draft:
            draft.write_bytes(graph)
        write_text(self._note, f"{self._seal(text)}\n{text}")
        with suppress(OSError):
            notes = sorted(self._note.parent.glob(f"{self._kind}-*.json"), key=os.path.getmtime)
            for old in notes[: -self._keep]:
                old.with_suffix(".tflite").unlink(missing_ok=True)
                old.unlink()

    def _seal(self, text: str) -> str:
        return hashlib.sha256((file_checksum(self._graph) + text).encode()).hexdigest()


@functools.cache
def _has_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not any(map(os.path.exists, _GPU_DEVICES)):
        return False
    with without_stderr():
        return bool(importlib.import_module("tensorflow").config.list_physical_devices("GPU"))
