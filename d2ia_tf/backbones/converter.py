"""From a SavedModel to LiteRT. As a program, it takes the arguments of `convert`."""

import sys
from pathlib import Path
from typing import Any

import tensorflow as tf
from ai_edge_litert.tools import flatbuffer_utils

_ALIGNMENT = 16


class _AlignedBuffer(flatbuffer_utils.BufferT):
    """The converter aligns to 4 bytes, and LiteRT warns of, and copies, each buffer that needs more."""

    def Pack(self, builder: Any) -> int:  # noqa: N802
        builder.Prep(_ALIGNMENT, 0 if self.data is None else len(self.data))
        return super().Pack(builder)


def convert(folder: str, out: str, weights: str) -> None:
    converter = tf.lite.TFLiteConverter.from_saved_model(folder)
    converter.optimizations = [] if weights == "float32" else [tf.lite.Optimize.DEFAULT]
    converter.target_spec.supported_types = [tf.float16] * (weights == "half")
    model = flatbuffer_utils.convert_bytearray_to_object(converter.convert())
    for buffer in model.buffers:
        buffer.__class__ = _AlignedBuffer
    Path(out).write_bytes(flatbuffer_utils.convert_object_to_bytearray(model))


if __name__ == "__main__":
    convert(*sys.argv[1:])
