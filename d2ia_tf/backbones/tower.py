"""A backbone's image network, ready to run: in TensorFlow, or converted to LiteRT."""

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

from d2ia_tf.backbones import hardware, litert
from d2ia_tf.backbones.pretrained import Pretrained
from d2ia_tf.backbones.quiet import without_stderr
from d2ia_tf.errors import InputError

if TYPE_CHECKING:
    import tensorflow as tf

# `quick` is LiteRT where that is preferred and else TensorFlow, in float32; `int8` is always LiteRT.
Engine = Literal["tensorflow", "quick", "int8"]
Network = Callable[["tf.Tensor"], "tf.Tensor"]
_GPU_BATCH = 8
_KEPT_CONVERSIONS = 6
_log = logging.getLogger(__name__)


class ImageModel(Protocol):
    """What a tower needs of a backbone."""

    pretrained: Pretrained
    size: int

    def image_network(self) -> Network: ...


class Tower:
    """Loads when it is first run, and stays loaded."""

    def __init__(self, backbone: ImageModel, engine: Engine) -> None:
        # Weakly, or the weights would outlive their last user until the next collection of cycles.
        self._backbone, self._engine = weakref.proxy(backbone), engine
        self._loading = threading.Lock()
        self._loaded: Callable[[np.ndarray], np.ndarray] | None = None

    @functools.cached_property
    def batch(self) -> int:
        """A CPU gains nothing from batches, and some round an image by its place in one."""
        return _GPU_BATCH if self.on_gpu else 1

    @property
    def on_gpu(self) -> bool:
        return not self._is_converted and hardware.has_gpu()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """From uint8 [at most `batch`, size, size, 3] to float32 [images, regions, width]."""
        with self._loading:
            self._loaded = self._loaded or (
                self._in_litert() if self._is_converted else self._in_tensorflow()
            )
        # One shape means one choice of kernels, so a photo's embeddings do not depend on its batch.
        padded = np.zeros((self.batch, *pixels.shape[1:]), np.uint8)
        padded[: len(pixels)] = pixels
        return self._loaded(padded)[: len(pixels)]

    @functools.cached_property
    def _is_converted(self) -> bool:
        return self._engine == "int8" or (self._engine == "quick" and litert.is_preferred())

    def _in_tensorflow(self) -> Callable[[np.ndarray], np.ndarray]:
        traced = _conversion().trace_tower(self._backbone, self.batch)
        return lambda pixels: traced(pixels)["embeddings"].numpy()

    def _in_litert(self) -> Callable[[np.ndarray], np.ndarray]:
        backbone, pretrained = self._backbone, self._backbone.pretrained
        source = litert.source_digest(Path(inspect.getfile(backbone.__class__)).parent.glob("*.py"))
        key = [source, pretrained.checksum, pretrained.config, backbone.size, self._engine]
        try:
            runner = litert.Runner(litert.Converted("tower", key, _KEPT_CONVERSIONS).path(self._convert))
        except litert.ConversionError as error:
            if self._engine == "int8":
                raise InputError(f"{pretrained.name}: cannot be converted to int8 ({error})") from error
            _log.warning("%s runs in TensorFlow, as it could not be converted (%s).", pretrained.name, error)
            return self._in_tensorflow()
        return lambda pixels: runner(pixels=pixels)["embeddings"]

    def _convert(self) -> bytes:
        pretrained = self._backbone.pretrained
        pretrained.weights_file()  # A download, or its failure, is told first.
        _log.info("Converting %s so that it starts quickly: once, in about a minute.", pretrained.name)
        traced = _conversion().trace_tower(self._backbone, self.batch)
        return _conversion().to_litert(traced, int8=self._engine == "int8")


def _conversion() -> ModuleType:
    """The door to TensorFlow."""
    with without_stderr():
        from d2ia_tf.backbones import conversion

    return conversion
