"""How our graphs are compiled."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def use_xla(choice: bool | None = None) -> bool:
    """XLA is on by default on a GPU, and off on a CPU, where it is slower."""
    return bool(tf.config.list_logical_devices("GPU")) if choice is None else choice


def compiled(function: Callable[..., Any], *inputs: tf.TensorSpec, jit_compile: bool | None = None) -> Any:
    # No AutoGraph: our Python loops are over sizes known when tracing, and converting them is slow.
    return tf.function(function, input_signature=inputs, jit_compile=use_xla(jit_compile), autograph=False)
