"""From a SavedModel to LiteRT. As a program, it takes the folder, the file to write, and maybe `int8`."""

import sys
from pathlib import Path

import tensorflow as tf


def convert(folder: str, out: str, int8: bool) -> None:
    converter = tf.lite.TFLiteConverter.from_saved_model(folder)
    converter.optimizations = [tf.lite.Optimize.DEFAULT] if int8 else []
    Path(out).write_bytes(converter.convert())


if __name__ == "__main__":
    convert(sys.argv[1], sys.argv[2], "int8" in sys.argv[3:])
