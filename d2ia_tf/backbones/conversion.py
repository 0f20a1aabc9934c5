"""From a TensorFlow function to a SavedModel, and from there to LiteRT."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from d2ia_tf.backbones import converter
from d2ia_tf.backbones.litert import ConversionError
from d2ia_tf.backbones.tower import ImageModel
from d2ia_tf.errors import reading

Function = Callable[..., Mapping[str, tf.Tensor]]
# The converter takes ten times a model's size in memory and keeps it, so a large one gets its own process.
_LARGE_BYTES = 200_000_000


def signature(function: Function, *inputs: tf.TensorSpec) -> Any:
    """Traces `function`. Its inputs are known by their specs' names, and its outputs by their keys."""
    traced = tf.function(lambda *tensors: function(*tensors), autograph=False).get_concrete_function(*inputs)
    traced.kept_variables = traced.variables  # Its own references to them are weak.
    return traced


def trace_tower(model: ImageModel, batch: int, half: bool = False, xla: bool = False) -> Any:
    """With `half`, the matrix products are in the GPU's 16-bit type."""
    pixels = tf.TensorSpec([batch, model.size, model.size, 3], tf.uint8, "pixels")
    with reading(model.pretrained.name, "the weights of the model that its configuration describes"):
        network = model.image_network(_half_type() if half else "float32")
        network = tf.function(network, jit_compile=True, autograph=False) if xla else network
        return signature(lambda pixels: {"embeddings": network(pixels)}, pixels)


def write_saved_model(folder: Path, signatures: Mapping[str, Any]) -> None:
    module = tf.Module()
    used = (variable for traced in signatures.values() for variable in traced.variables)
    module.weights = _each_once(used)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), dict(signatures), options)


def to_litert(traced: Any, weights: str = "float32") -> bytes:
    """`weights` may be `half`, or `int8`, to which a matrix product's inputs are then rounded too."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch, "saved"), Path(scratch, "converted")
        write_saved_model(folder, {"serving_default": traced})
        is_large = sum(path.stat().st_size for path in folder.rglob("*")) > _LARGE_BYTES
        try:
            (_convert_apart if is_large else converter.convert)(str(folder), str(out), weights)
        except OSError:
            raise
        except Exception as error:  # The converter's own error class is not public.
            lines = str(error).strip().splitlines() or [type(error).__name__]
            missing = [line for line in lines if line.startswith("TF Select ops")]
            raise ConversionError((missing or lines)[-1][:200]) from error
        return out.read_bytes()


def _convert_apart(folder: str, out: str, weights: str) -> None:
    command = [sys.executable, "-P", converter.__file__, folder, out, weights]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise RuntimeError(
            result.stderr if result.returncode > 0 else "the converter was killed, perhaps for memory"
        )


def _half_type() -> str:
    """NVIDIA's GPUs have bfloat16 from compute capability 8 on."""
    details = map(tf.config.experimental.get_device_details, tf.config.list_physical_devices("GPU"))
    return "float16" if any(gpu.get("compute_capability", (8,)) < (8,) for gpu in details) else "bfloat16"


def _each_once(variables: Iterable[tf.Variable]) -> list[tf.Variable]:
    return list({id(variable): variable for variable in variables}.values())
