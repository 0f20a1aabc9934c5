"""The taggers that come with the package."""

import os
from pathlib import Path

from d2ia_tf.files import PathLike
from d2ia_tf.runtime.folder_model import current_model

EVERYDAY, COREL5K = "everyday", "corel5k"


def checkpoints_folder() -> Path:
    """Inside the package once it is installed, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return (package if (package / "checkpoints").is_dir() else package.parent) / "checkpoints"


def model_file(name_or_path: PathLike) -> Path:
    """A folder of photos stands for the model that was learned in it."""
    if (name := os.fspath(name_or_path)) in (EVERYDAY, COREL5K):
        return checkpoints_folder() / f"{name}.keras"
    return current_model(name_or_path) or Path(name_or_path)
