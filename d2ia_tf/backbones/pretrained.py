"""A pretrained model's files, from the Hugging Face hub or a local folder."""

import errno
import json
import logging
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lazy_loader

from d2ia_tf.backbones.cache import file_checksum, private_folder
from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike, write_text

hub = lazy_loader.load("huggingface_hub")  # It takes most of a second, and cached work does not need it.

DEFAULT_BACKBONE = "timm/resnet50.a1_in1k"
SIGLIP2 = "google/siglip2-base-patch16-224"

_CONFIG = "config.json"
_WEIGHTS = "model.safetensors"
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)
_folders: dict[str, str] = {}  # of the backbones that were named by one, by checksum
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Pretrained:
    """`name` is a repository or a folder, and `checksum` is the SHA-256 of its weight file."""

    name: str
    checksum: str
    config: dict[str, Any]
    revision: str | None = None
    megabytes: int = 0  # of its weight file, where known

    @property
    def is_resnet(self) -> bool:
        return "pretrained_cfg" in self.config

    def file(self, filename: str) -> Path:
        return _fetch(self.name, filename, self.revision)

    def weights_file(self) -> Path:
        path = _fetch(self.name, _WEIGHTS, self.revision, self.megabytes)
        with reading(path, "safetensors weights"):
            if file_checksum(path) != self.checksum:
                raise InputError(f"{path.resolve()}: is damaged (its checksum does not match); delete it")
        return path


def _resnet(architecture: str, width: int) -> dict[str, Any]:
    imagenet = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    return {"architecture": architecture, "num_features": width, "pretrained_cfg": imagenet}


# Each with what we use of its configuration, so that cached work needs neither its files nor the hub.
_PINNED = (
    Pretrained(
        SIGLIP2,
        "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
        {"model_type": "siglip"},
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        1501,
    ),
    Pretrained(
        DEFAULT_BACKBONE,
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        _resnet("resnet50", 2048),
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        102,
    ),
    Pretrained(
        "timm/resnet18.a1_in1k",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        _resnet("resnet18", 512),
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        47,
    ),
)
PINNED = {pretrained.name: pretrained for pretrained in _PINNED}


def find_pretrained(name_or_folder: PathLike) -> Pretrained:
    """A model that the user named. A pinned one is not downloaded until its weights are needed."""
    name = os.fspath(name_or_folder)
    if (folder := Path(name).expanduser()).is_dir():
        name = str(folder.resolve())
    elif name in PINNED:
        return PINNED[name]
    config_file = _fetch(name, _CONFIG)
    with reading(config_file, "JSON"):
        config = dict(json.loads(config_file.read_bytes()))
    if "pretrained_cfg" not in config and config.get("model_type") != "siglip":
        raise InputError(
            f"{name}: is not a timm model or a SigLIP 2 of fixed resolution; use one such as "
            f"{DEFAULT_BACKBONE} or {SIGLIP2}"
        )
    weights_file = _fetch(name, _WEIGHTS)
    with reading(weights_file, "safetensors weights"):
        return Pretrained(name, file_checksum(weights_file), config)


def stored_name(name: str, checksum: str) -> str:
    """What a file that may be passed on calls a backbone. A folder's path stays here, in the user's cache."""
    if not Path(name).is_absolute():
        return name
    if Path(name).is_dir():
        _folders[checksum] = name
        with suppress(OSError):
            write_text(private_folder("backbones") / checksum, json.dumps(name))
    return f"./{Path(name).name}"


def find_stored_pretrained(name: str, checksum: str) -> Pretrained:
    """A model that a stored file names. The file may be a stranger's, so it cannot choose a download."""
    is_folder = name.startswith("./") or Path(name).is_absolute()
    if is_folder and not Path(name).is_absolute():
        name = _remembered_folder(checksum) or name
    if not Path(name).is_dir() and name not in PINNED:
        for pinned in _PINNED:
            if pinned.checksum == checksum:
                return pinned
        if is_folder:
            raise InputError(f"{name}: the backbone's folder is not here; give its place with --backbone")
        if not all(_downloaded(name, filename) for filename in (_CONFIG, _WEIGHTS)):
            raise InputError(
                f"the model asks for the backbone {name!r}, which d2ia-tf does not pin and will not download "
                f"unasked; if you trust it, give that name, or a folder that holds it, with --backbone"
            )
    return find_pretrained(name)


def _remembered_folder(checksum: str) -> str | None:
    with suppress(OSError, ValueError):  # `Path.name`, since a stranger's file may hold any checksum
        return _folders.get(checksum) or json.loads(
            (private_folder("backbones") / Path(checksum).name).read_bytes()
        )
    return None


def _downloaded(name: str, filename: str, revision: str | None = None) -> Path | None:
    try:
        cached = hub.try_to_load_from_cache(name, filename, revision=revision)
    except hub.errors.HFValidationError as error:
        raise InputError(f"{name}: is neither a folder nor a Hugging Face model name") from error
    return Path(cached) if isinstance(cached, str) else None


def _fetch(name: str, filename: str, revision: str | None = None, megabytes: int = 0) -> Path:
    if Path(name).is_dir():
        return Path(name, filename)
    # The hub's cache comes first, so that a model that is already here costs no request and works offline.
    if cached := _downloaded(name, filename, revision):
        return cached
    folder = Path(hub.constants.HF_HUB_CACHE)

    def no_place(cause: str | None) -> InputError:
        return InputError(
            f"{folder}: cannot hold the download of {name} ({cause}); HF_HOME names another place"
        )

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise no_place(error.strerror) from error
    if (free := shutil.disk_usage(folder).free // 10**6) < megabytes:
        raise no_place(f"it takes {megabytes:,} MB, and the disk has {free:,} MB free")
    if filename == _WEIGHTS:  # A warning, so that a Python program that set up no logging shows it too.
        _log.warning("Downloading %s%s, once.", name, f" ({megabytes:,} MB)" if megabytes else "")
    try:
        return Path(hub.hf_hub_download(name, filename, revision=revision))
    except Exception as error:
        # By its text, since the client's Rust side raises no `OSError`.
        if faults := [text for text in map(os.strerror, _DISK_FAULTS) if text in str(error)]:
            raise no_place(faults[0]) from error
        raise InputError(
            f"{name}: is not a folder, and its {filename} could not be downloaded from the Hugging Face hub "
            f"({type(error).__name__}); check the name and the connection, or give a folder that holds the "
            f"repository's files as the backbone"
        ) from error
