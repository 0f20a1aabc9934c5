"""The models that were learned in a folder of photos, and are kept in its `.d2ia`. The newest is in use."""

import json
import logging
import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from d2ia_tf.backbones.cache import file_checksum
from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.semantics.names import TagSet

STORE = ".d2ia"
_KEPT = 5
_NAME = re.compile(r"learned-(\d+)-(\w+)\.keras")
_log = logging.getLogger(__name__)


def current_model(folder: PathLike, start: PathLike | None = None) -> Path | None:
    """With a `start`, only a model that was learned on top of that one."""
    current = next(reversed(_models(folder).values()), None)
    return current if current and (start is None or _origin(start) == _origin(current)) else None


def next_model(folder: PathLike, start: PathLike | None = None) -> Path:
    """Where to save a model that was learned on top of `start`, so that it becomes the current one."""
    number = max(_models(folder), default=0) + 1
    return Path(folder, STORE, f"learned-{number}-{_origin(start) if start else 'words'}.keras")


def is_kept_in(folder: PathLike, model: Path) -> bool:
    return model.resolve().parent == Path(folder, STORE).resolve()


def drop_oldest(folder: PathLike) -> None:
    for path in list(_models(folder).values())[:-_KEPT]:
        path.unlink(missing_ok=True)


def go_back(folder: PathLike) -> None:
    """Deletes the current model, so that the one before it is used again, or none."""
    if (current := current_model(folder)) is None:
        raise InputError(f"{folder}: nothing has been learned in this folder")
    current.unlink()


def model_for(paths: Iterable[PathLike], quiet: bool = False) -> Path | None:
    """The model of these photos and folders: that of the nearest folder at or above each, if all agree."""
    folders = {path if path.is_dir() else path.parent for path in map(_absolute, paths)}
    models, level = {_nearest(folder) for folder in folders}, logging.DEBUG if quiet else logging.INFO
    if len(models) > 1:
        _log.log(level, "These photos do not share one learned model, so none is used; see --model.")
    elif models and (model := models.pop()):
        _log.log(level, "Using what was learned in %s; --model=everyday tags without it.", model.parents[1])
        return model
    return None


def taught_tags(model: Path) -> TagSet:
    """The tags that it learned from examples, read without loading it."""
    with reading(model, "a Keras model"), zipfile.ZipFile(model) as archive:
        about = json.loads(archive.read("config.json"))["config"]["about"]
        return TagSet(row["tag"] for row in about["account"]["tags"] if row["examples"])


def _nearest(folder: Path) -> Path | None:
    for above in (folder, *folder.parents):
        if (model := current_model(above)) and _is_trusted(model, folder):
            return model
    return None


def _is_trusted(model: Path, folder: Path) -> bool:
    """Anyone can leave a model in a shared folder such as /tmp, so it must be ours or the photos' owner's."""
    owners = {folder.stat().st_uid, os.getuid() if hasattr(os, "getuid") else 0}
    return os.access(model, os.R_OK) and model.stat().st_uid in owners


def _origin(model: PathLike) -> str:
    """Names the tagger that a line of learned models began with: by its own name, or by its checksum."""
    path = current_model(model) or Path(model)
    if kept := _NAME.fullmatch(path.name):
        return kept[2]
    is_file = path.suffix == ".keras" and path.is_file()
    return file_checksum(path)[:12] if is_file else re.sub(r"\W", "", path.name)


def _absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a linked photo belongs to the folder of its link)


def _models(folder: PathLike) -> dict[int, Path]:
    """By their numbers, oldest first."""
    try:
        paths = list(Path(folder, STORE).iterdir())
    except OSError:
        return {}
    matches = ((_NAME.fullmatch(path.name), path) for path in paths)
    return dict(sorted((int(match[1]), path) for match, path in matches if match))
