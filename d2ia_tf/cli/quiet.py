"""Loading TensorFlow without its start-up notices."""

import importlib

from d2ia_tf.backbones.quiet import without_stderr


def load_tensorflow() -> None:
    with without_stderr():
        importlib.import_module("tensorflow")
