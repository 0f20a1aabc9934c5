"""From a SavedModel to LiteRT. As a program, it takes the arguments of `convert`."""

import sys
from pathlib import Path

import tensorflow as tf


def convert(folder: str, out: str, weights: str) -> None:
    converter = tf.lite.TFLiteConverter.from_saved_model(folder)
    converter.optimizations = [] if weights == "float32" else [tf.lite.Optimize.DEFAULT]
    converter.target_spec.supported_types = [tf.float16] * (weights == "half")
    Path(out).write_bytes(converter.convert())


if __name__ == "__main__":
    convert(*sys.argv[1:])
