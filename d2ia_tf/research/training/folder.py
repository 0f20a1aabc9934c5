"""An output folder, which belongs to one run."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from d2ia_tf.errors import InputError, NewerFormatError, check_format, reading
from d2ia_tf.files import write_text

FORMAT = 1
PREDICTIONS = "predictions-k{}.npz"
_OUTPUTS = ("model.keras", "state", "history.json", "results.json", "report.html", "tables.md", "tables.tex")


def read_json(path: Path) -> dict[str, Any]:
    with reading(path, "JSON"):
        content = json.loads(path.read_text(encoding="utf-8"))
        check_format(path, content["format"], FORMAT)
    return content


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT, **content}, indent=1, ensure_ascii=False) + "\n")


@contextmanager
def replaceable(advice: str = "delete it, and the same command makes it again") -> Iterator[None]:
    """Says how to go on when a file of a run cannot be read."""
    try:
        yield
    except NewerFormatError:
        raise
    except InputError as error:
        if str(error).endswith(advice):
            raise
        raise InputError(f"{error}; {advice}") from error


def stored_identity(folder: Path) -> dict[str, Any]:
    """The content of run.json, or nothing where no run has begun."""
    with replaceable("without it the run cannot resume: restore it, or choose another --out"):
        return read_json(folder / "run.json") if (folder / "run.json").exists() else {}


def check_same(folder: Path, found: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    if has_other_code(found, wanted):
        raise InputError(
            f"{folder}: was trained by other code, since {wanted['method']} or its start has been edited; "
            f"train it again with `d2ia reproduce --redo={wanted['method']}`, or choose another --out"
        )
    if difference := next(_differences(found, json.loads(json.dumps(wanted))), None):
        raise InputError(f"{folder}: holds another run ({difference}); choose another --out")


def has_other_code(found: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    if found.get("method") != wanted.get("method"):
        return False
    starts = found.get("start"), wanted.get("start")
    is_edited = any(_differences(found.get("code", {}), wanted.get("code", {})))
    return is_edited or (all(starts) and has_other_code(found["start"], wanted["start"]))


def check_folder(folder: Path, identity: Mapping[str, Any]) -> None:
    """Refuses a folder that holds a run of other settings or data, or outputs of unknown origin."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; --out names a folder")
    if (folder / "run.json").exists():
        check_same(folder, stored_identity(folder), identity)
    elif present := [name for name in _OUTPUTS if (folder / name).exists()]:
        raise InputError(f"{folder}: already holds {present[0]}, but no run.json; choose another --out")


@contextmanager
def claimed(folder: Path, identity: Mapping[str, Any], writes: bool = True) -> Iterator[None]:
    """Holds the folder for this process, and records whose it is."""
    check_folder(folder, identity)
    if not writes:
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"{folder}: another process is writing there") from error
    with lock:
        for abandoned in (*folder.glob(".*.draft*"), *folder.glob("state/.*.draft*")):
            abandoned.unlink()
        if not (folder / "run.json").exists():
            write_json(folder / "run.json", identity)
        yield


def _differences(found: Mapping[str, Any], wanted: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Only over what both name, since stored runs lack the settings that were added later."""
    for name in (name for name in wanted if name in found):
        if isinstance(found[name], dict) and isinstance(wanted[name], dict):
            yield from _differences(found[name], wanted[name], f"{prefix}{name}.")
        elif found[name] != wanted[name]:
            yield f"its {prefix}{name} is {str(found[name])[:24]}, not {str(wanted[name])[:24]}"
