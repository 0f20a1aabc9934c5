"""The files of a timm model, from the Hugging Face hub or a local folder."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from safetensors.numpy import load_file

from d2ia_tf.errors import InputError, reading

DEFAULT_BACKBONE = "timm/resnet50.a1_in1k"
DEFAULT_SIZE = 224

_CONFIG = "config.json"
_WEIGHTS = "model.safetensors"


@dataclass(frozen=True, eq=False)
class Pretrained:
    """`mean` and `std` are per channel, for pixels from 0 to 1; `checksum` is the weight file's SHA-256."""

    architecture: str
    mean: np.ndarray
    std: np.ndarray
    weights: dict[str, np.ndarray]
    checksum: str


def load_pretrained(name_or_folder: str) -> Pretrained:
    config_file = _fetch(name_or_folder, _CONFIG)
    with reading(config_file, "JSON"):
        config = json.loads(config_file.read_bytes())
    if not isinstance(config, dict) or "pretrained_cfg" not in config:
        raise InputError(f"{name_or_folder}: is not a timm model; use one such as {DEFAULT_BACKBONE}")
    with reading(config_file, "a timm configuration"):
        architecture = str(config["architecture"])
        mean, std = (np.array(config["pretrained_cfg"][key], np.float32) for key in ("mean", "std"))
    weights_file = _fetch(name_or_folder, _WEIGHTS)
    with reading(weights_file, "safetensors weights"), weights_file.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
        return Pretrained(architecture, mean, std, load_file(weights_file), checksum)


def _fetch(name_or_folder: str, filename: str) -> Path:
    if Path(name_or_folder).is_dir():
        return Path(name_or_folder, filename)
    try:
        # The cache comes first, so that a model that is already here costs no request and works offline.
        cached = try_to_load_from_cache(name_or_folder, filename)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name_or_folder, filename))
    except HFValidationError as error:
        raise InputError(f"{name_or_folder}: is neither a folder nor a Hugging Face model name") from error
    except Exception as error:
        raise InputError(
            f"{name_or_folder}: is not a folder, and its {filename} could not be downloaded from the Hugging "
            f"Face hub ({type(error).__name__}); check the name and the connection, or give a folder that "
            f"holds {_CONFIG} and {_WEIGHTS} as the backbone"
        ) from error
