"""A backbone's image network, ready to run: in TensorFlow, or converted to LiteRT."""

import functools
import inspect
import logging
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from d2ia_tf.backbones import litert
from d2ia_tf.backbones.quiet import without_stderr
from d2ia_tf.errors import InputError, reading

if TYPE_CHECKING:
    from d2ia_tf.backbones.backbone import Backbone

# `quick` is LiteRT where that is preferred and else TensorFlow, in float32; `int8` is always LiteRT.
Engine = Literal["tensorflow", "quick", "int8"]
_TENSORFLOW_BATCH = 8
_KEPT_CONVERSIONS = 6
_log = logging.getLogger(__name__)


class Tower:
    """Loads when it is first run, and stays loaded."""

    def __init__(self, backbone: "Backbone", engine: Engine) -> None:
        # Weakly, or the weights would outlive their last user until the next collection of cycles.
        self._backbone, self._engine = weakref.proxy(backbone), engine
        self._loading = threading.Lock()
        self._loaded: Callable[[np.ndarray], np.ndarray] | None = None

    @functools.cached_property
    def batch(self) -> int:
        return 1 if self._is_converted else _TENSORFLOW_BATCH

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
        traced = self._trace()
        return lambda pixels: traced(pixels)["embeddings"].numpy()

    def _in_litert(self) -> Callable[[np.ndarray], np.ndarray]:
        backbone = self._backbone
        source = litert.source_digest(Path(inspect.getfile(backbone.__class__)).parent.glob("*.py"))
        key = [source, backbone.checksum, backbone.pretrained.config, backbone.size, self._engine]
        try:
            runner = litert.Runner(litert.Converted("tower", key, _KEPT_CONVERSIONS).path(self._convert))
        except litert.ConversionError as error:
            if self._engine == "int8":
                raise InputError(f"{backbone.name}: cannot be converted to int8 ({error})") from error
            _log.warning("%s runs in TensorFlow, as LiteRT cannot run it (%s).", backbone.name, error)
            return self._in_tensorflow()
        return lambda pixels: runner(pixels=pixels)["embeddings"]

    def _convert(self) -> bytes:
        self._backbone.pretrained.weights_file()  # A download, or its failure, is told first.
        _log.info("Converting %s so that it starts quickly: once, in about a minute.", self._backbone.name)
        with without_stderr():
            from d2ia_tf.backbones.conversion import to_litert

        return to_litert(self._trace(), int8=self._engine == "int8")

    def _trace(self) -> Any:
        with without_stderr():
            import tensorflow as tf

        from d2ia_tf.backbones.conversion import signature

        backbone = self._backbone
        pixels = tf.TensorSpec([self.batch, backbone.size, backbone.size, 3], tf.uint8, "pixels")
        with reading(backbone.name, "the weights of the model that its configuration describes"):
            network = backbone.image_network()
            return signature(lambda pixels: {"embeddings": network(pixels)}, pixels)
