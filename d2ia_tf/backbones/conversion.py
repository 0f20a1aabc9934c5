"""From a TensorFlow function to a SavedModel, and from there to LiteRT."""

import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from d2ia_tf.backbones.litert import ConversionError

Function = Callable[..., Mapping[str, tf.Tensor]]


def signature(function: Function, *inputs: tf.TensorSpec) -> Any:
    """Traces `function`. Its inputs are known by their specs' names, and its outputs by their keys."""
    return tf.function(lambda *tensors: function(*tensors), autograph=False).get_concrete_function(*inputs)


def write_saved_model(folder: Path, signatures: Mapping[str, Any]) -> None:
    module = tf.Module()
    used = (variable for traced in signatures.values() for variable in traced.variables)
    module.weights = _each_once(used)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), dict(signatures), options)


def to_litert(traced: Any, int8: bool = False) -> bytes:
    """With `int8`, weights are stored so, and a matrix product's inputs are rounded so as it runs."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            write_saved_model(Path(folder), {"serving_default": traced})
            converter = tf.lite.TFLiteConverter.from_saved_model(folder)
            converter.optimizations = [tf.lite.Optimize.DEFAULT] if int8 else []
            return converter.convert()
        except (OSError, MemoryError):
            raise
        except Exception as error:  # The converter's own error class is not public.
            lines = str(error).strip().splitlines() or [type(error).__name__]
            missing = [line for line in lines if line.startswith("TF Select ops")]
            raise ConversionError((missing or lines)[0][:200]) from error


def _each_once(variables: Iterable[tf.Variable]) -> list[tf.Variable]:
    return list({id(variable): variable for variable in variables}.values())
