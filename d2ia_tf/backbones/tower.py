"""A backbone's image network, ready to run: in TensorFlow, or converted for OpenVINO or LiteRT."""

import functools
import inspect
import logging
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np

from d2ia_tf.backbones import hardware, litert, openvino_engine
from d2ia_tf.backbones.pretrained import Pretrained
from d2ia_tf.backbones.quiet import without_stderr
from d2ia_tf.errors import InputError

if TYPE_CHECKING:
    import tensorflow as tf

# `quick` is a converted graph where that is preferred, and else TensorFlow.
Engine = Literal["tensorflow", "quick"]
# `auto` is `half` where the device has bfloat16 or float16, and else `float32`.
PRECISIONS = ("auto", "float32", "half", "int8")
Network = Callable[["tf.Tensor"], "tf.Tensor"]
_Run = Callable[[np.ndarray], np.ndarray]
GPU_BATCH = 64
_KEPT_CONVERSIONS = 6
_log = logging.getLogger(__name__)


class ImageModel(Protocol):
    """What a tower needs of a backbone."""

    pretrained: Pretrained
    size: int

    def image_network(self, dtype: str = "float32") -> Network: ...


class Tower:
    """Loads when it is first run, and stays loaded."""

    def __init__(self, backbone: ImageModel, engine: Engine, precision: str) -> None:
        # Weakly, or the weights would outlive their last user until the next collection of cycles.
        self._backbone, self._engine, self._precision = weakref.proxy(backbone), engine, precision
        self._loading = threading.Lock()
        self._loaded: _Run | None = None

    @functools.cached_property
    def batch(self) -> int:
        """A CPU gains little from batches, and some round an image by its place in one."""
        return GPU_BATCH if self._on_gpu else 1

    @property
    def key_suffix(self) -> bytes:
        """Ends the cache keys of what this tower computes, since each arithmetic rounds in its own way."""
        return b"/gpu" * self._on_gpu + b"/half" * self._is_half

    @property
    def usable_suffixes(self) -> list[bytes]:
        """Those of the cached embeddings that may stand in for its own, the most exact first."""
        # A GPU takes a CPU's embeddings, but not the other way round. Asking for the driver loads nothing.
        devices = [b"", b"/gpu"] if hardware.has_gpu_driver() else [b""]
        arithmetics = {"auto": [b"", b"/half"], "half": [b"/half"]}.get(self._precision, [b""])
        return [device + arithmetic for arithmetic in arithmetics for device in devices]

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """From uint8 [at most `batch`, size, size, 3] to float32 [images, regions, width]."""
        with self._loading:
            self._loaded = self._loaded or self._load()
        # One shape means one compilation, and a photo's embeddings do not depend on its batch.
        padded = np.zeros((self.batch, *pixels.shape[1:]), np.uint8)
        padded[: len(pixels)] = pixels
        return self._loaded(padded)[: len(pixels)]

    @functools.cached_property
    def _is_converted(self) -> bool:
        return self._precision == "int8" or (self._engine == "quick" and litert.is_preferred())

    @property
    def _on_gpu(self) -> bool:
        return not self._is_converted and hardware.has_gpu()

    @functools.cached_property
    def _is_half(self) -> bool:
        if self._precision not in ("auto", "half"):
            return False
        has_half = self._on_gpu or (self._is_converted and openvino_engine.has_bfloat16())
        if self._precision == "half" and not has_half:
            raise InputError("half precision needs a GPU or a processor with bfloat16; use --precision=auto")
        return has_half

    def _load(self) -> _Run:
        name = self._backbone.pretrained.name
        try:
            if self._is_converted:
                return self._converted()
        except litert.ConversionError as error:
            if self._precision in ("int8", "half"):
                raise InputError(f"{name}: cannot be converted to {self._precision} ({error})") from error
            _log.warning("%s runs in TensorFlow, as it could not be converted (%s).", name, error)
            self._is_half = False
        traced = _conversion().trace_tower(self._backbone, self.batch, self._is_half, xla=self._on_gpu)
        return lambda pixels: traced(pixels)["embeddings"].numpy()

    def _converted(self) -> _Run:
        backbone, pretrained = self._backbone, self._backbone.pretrained
        source = litert.source_digest(Path(inspect.getfile(backbone.__class__)).parent.glob("*.py"))
        key = [source, pretrained.checksum, pretrained.config, backbone.size]
        if self._is_half:
            place = litert.Converted("tower", [key, openvino_engine.target()], _KEPT_CONVERSIONS)
            path = place.path(lambda: openvino_engine.compile_graph(self._to_litert()))
            return openvino_engine.Runner(path)
        place = litert.Converted("tower", [key, self._precision == "int8"], _KEPT_CONVERSIONS)
        runner = litert.Runner(place.path(self._to_litert))
        return lambda pixels: runner(pixels=pixels)["embeddings"]

    def _to_litert(self) -> bytes:
        pretrained = self._backbone.pretrained
        pretrained.weights_file()  # A download, or its failure, is told first.
        _log.info("Converting %s so that it starts quickly: once, in about a minute.", pretrained.name)
        traced = _conversion().trace_tower(self._backbone, self.batch)
        return _conversion().to_litert(traced, "int8" if self._precision == "int8" else "float32")


def _conversion() -> ModuleType:
    """The door to TensorFlow."""
    with without_stderr():
        from d2ia_tf.backbones import conversion

    return conversion
