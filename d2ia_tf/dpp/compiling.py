"""How our graphs are compiled."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def use_xla(choice: bool | None = None) -> bool:
    """For a whole graph: on by default on a GPU, and off on a CPU, where XLA's linear algebra is slower."""
    return bool(tf.config.list_logical_devices("GPU")) if choice is None else choice


def compiled(function: Callable[..., Any], *inputs: tf.TensorSpec, jit_compile: bool | None = None) -> Any:
    # No AutoGraph: our Python loops are over sizes known when tracing, and converting them is slow.
    return tf.function(function, input_signature=inputs, jit_compile=use_xla(jit_compile), autograph=False)


def repeat(
    times: int, body: Callable[..., tuple[tf.Tensor, ...]], *state: tf.Tensor
) -> tuple[tf.Tensor, ...]:
    """A loop in the graph, of `state = body(index, *state)`; it compiles faster than its unrolled steps."""

    def step(index: tf.Tensor, *state: tf.Tensor) -> tuple[tf.Tensor, ...]:
        pairs = zip(body(index, *state), state, strict=True)
        return index + 1, *(tf.ensure_shape(new, old.shape) for new, old in pairs)

    return tuple(tf.while_loop(lambda index, *_: index < times, step, (0, *state))[1:])
