"""Opening `.keras` files that hold our classes."""

import json
import zipfile

import keras

from d2ia_tf.errors import InputError, check_format, reading
from d2ia_tf.files import PathLike
from d2ia_tf.runtime.shipped import model_file
from d2ia_tf.stored_classes import register_classes_in

FORMAT = 3


def load_model(path: PathLike) -> keras.Model:
    """Loads a tagger, or any Keras model made with this package's layers, losses or metric."""
    path = model_file(path)
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name the model in it, such as {path / 'model.keras'}")
    with reading(path, "a Keras model"):
        # Before Keras reads it, since a newer format may hold classes that we do not know.
        with zipfile.ZipFile(path) as archive:
            config = json.loads(archive.read("config.json"))
            if damaged := archive.testzip():
                raise InputError(f"{path}: is damaged (the checksum of {damaged} does not match)")
        check_format(path, config["config"].get("format", FORMAT), FORMAT)
        register_classes_in(json.dumps(config))
        return keras.saving.load_model(path)
