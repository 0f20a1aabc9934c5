"""The DIA authors' files: their weights, hierarchy, paths, labels and features, in every layout."""

import logging
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from scipy import sparse

from d2ia_tf.data.readers.features import read_features
from d2ia_tf.data.readers.matlab import read_mat
from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.semantics.hierarchy import Hierarchy, Kind, Pairs, SemanticPath, derive_hierarchy
from d2ia_tf.semantics.vocabulary import Vocabulary

BIAS_FACTOR = 80.0
_KINDS = {"leaf": Kind.LEAF, "median": Kind.INNER, "root": Kind.ROOT, "single": Kind.OUTSIDE}
# Earlier patterns win: the 2017-07 file has the paths and labels that the paper used.
_FILE_NAMES = (
    r"(\w+?)_Theta_and_SP\.mat",
    r"(\w+?)_SH_and_SP_structure\.mat",
    r"(\w+?)_semantic_(?:hierarchy|path)_structure\.mat",
    r"(\w+?)_Theta\.mat",
    r"S_psd_gloVe_(\w+)\.mat",
    r"(\w+?)_data_vggf_pca_(?:train|test)\.txt",
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class DiaAssets:
    """Labels are completed, bool [images, tags]. What the files do not hold is None."""

    name: str
    vocabulary: Vocabulary
    train_labels: np.ndarray
    test_labels: np.ndarray
    kernel: np.ndarray | None
    bias: np.ndarray | None
    train_features: np.ndarray | None
    test_features: np.ndarray | None


@dataclass(frozen=True)
class _File:
    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return PurePosixPath(self.member.replace("\\", "/")).name if self.member else self.path.name

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        if self.member is None:
            yield self.path
            return
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, self.name)
            with reading(self, "a zip member"), zipfile.ZipFile(self.path) as archive, copy.open("wb") as out:
                shutil.copyfileobj(archive.open(self.member), out)
            yield copy


@dataclass
class _Parts:
    """The first of each part that the files hold, and where it was."""

    values: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, _File] = field(default_factory=dict)

    def read(self, file: _File, features: bool) -> None:
        if not file.name.lower().endswith(".txt"):
            with file.on_disk() as path:
                self._search(read_mat(path, file), file)
        elif features and (part := file.name.lower().rsplit("_")[-1][:-4]) not in self.values:
            with file.on_disk() as path:
                self._keep(part, read_features(path, file), file)

    def _search(self, struct: dict[str, Any], file: _File) -> None:
        for part in ("class_name", "semantic_path_cell", "Theta", "S", "data_name"):
            if part in struct and not (part == "Theta" and isinstance(struct[part], list)):
                self._keep(part, struct, file)
        for value in struct.values():
            if isinstance(value, dict):
                self._search(value, file)

    def _keep(self, part: str, value: Any, file: _File) -> None:
        self.values.setdefault(part, value)
        kept = self.sources.setdefault(part, file)
        if part == "semantic_path_cell" and kept != file:
            _log.info("Using the paths and labels of %s, not the other revision in %s.", kept, file)


def load_dia_assets(
    path: PathLike, *more: PathLike, name: str | None = None, features: bool = True
) -> DiaAssets:
    """Reads `.mat` files, folders and zips of the authors' assets.

    A `.mat` file that is named goes before those found in a folder or zip. `name` (such as "espgame")
    chooses where they hold several data sets, and `features=False` skips the large feature files.
    """
    paths = [Path(each) for each in (path, *more)]
    shown = ", ".join(map(str, paths))
    named = [_File(each) for each in paths if not each.is_dir() and each.suffix.lower() != ".zip"]
    parts = _Parts()
    for file in named:
        parts.read(file, features)
    found = sorted(
        ((*match, file) for each in paths for file in _files_in(each) if (match := _match(file.name))),
        key=lambda entry: (entry[0], str(entry[2])),
    )
    own = [match[1] for file in named if (match := _match(file.name))]
    if "data_name" in parts.values:
        own = [str(parts.values["data_name"]["data_name"])]
    names = sorted(set(own) or {data_set for _, data_set, _ in found})
    if name is None and len(names) > 1:
        raise InputError(f"{shown}: holds {' and '.join(names)}; name the one to load")
    if name is not None and names and name not in names:
        raise InputError(f"{shown}: holds {' and '.join(names)}, not {name}")
    name = name or (names[0] if names else paths[0].stem)
    for _, data_set, file in found:
        if data_set == name:
            parts.read(file, features)
    if "class_name" not in parts.values:
        raise InputError(
            f"{shown}: holds no tags or labels; add the folder or zip that has {name}_Theta_and_SP.mat or "
            f"{name}_SH_and_SP_structure.mat (--assets)"
        )
    with reading(parts.sources["class_name"], "the DIA authors' structures"):
        return _assemble(name, parts)


def _match(file_name: str) -> tuple[int, str] | None:
    for rank, pattern in enumerate(_FILE_NAMES):
        if match := re.fullmatch(pattern, file_name, re.IGNORECASE):
            return rank, match[1].lower()
    return None


def _files_in(path: Path) -> Iterator[_File]:
    if path.is_dir():
        for inner in sorted(path.rglob("*")):
            if inner.name.lower() == "data.zip":
                yield from _files_in(inner)
            elif inner.is_file():
                yield _File(inner)
    elif path.suffix.lower() == ".zip":
        with reading(path, "a zip file"), zipfile.ZipFile(path) as archive:
            members = archive.namelist()
        yield from (_File(path, member) for member in members)


def _assemble(name: str, parts: _Parts) -> DiaAssets:
    struct = parts.values["class_name"]
    tags = tuple(str(tag).strip() for tag in struct["class_name"])
    hierarchy = _hierarchy(tags, struct, parts.values.get("semantic_path_cell"), parts.sources["class_name"])
    vocabulary = Vocabulary(tags, hierarchy, np.zeros((len(tags), 1)))
    if "S" in parts.values:
        try:
            vocabulary = vocabulary.with_similarity(parts.values["S"]["S"])
        except InputError as error:
            raise InputError(f"{parts.sources['S']}: {error}") from error

    def labels(split: str) -> np.ndarray:
        table = (sparse.csr_array(struct[f"label_{split}_SH_augmented"]).T > 0).toarray()
        if table.shape[1] != len(tags):
            raise InputError(f"{parts.sources['class_name']}: {split} labels do not fit its {len(tags)} tags")
        if split in parts.values and len(parts.values[split]) != len(table):
            rows = len(parts.values[split])
            raise InputError(f"{parts.sources[split]}: has {rows:,} rows for {len(table):,} labelled images")
        return np.ascontiguousarray(table)

    kernel = bias = None
    widths = {parts.sources[s]: parts.values[s].shape[1] for s in ("train", "test") if s in parts.values}
    if "Theta" in parts.values:
        kernel, bias = _weights(parts.values["Theta"], len(tags), parts.sources["Theta"])
        widths[parts.sources["Theta"]] = len(kernel)
    if len(set(widths.values())) > 1:
        listed = "; ".join(f"{file} has {width}" for file, width in widths.items())
        raise InputError(f"the numbers of features differ: {listed}")
    train, test = parts.values.get("train"), parts.values.get("test")
    return DiaAssets(name, vocabulary, labels("train"), labels("test"), kernel, bias, train, test)


def _weights(struct: dict[str, Any], tag_count: int, source: _File) -> tuple[np.ndarray, np.ndarray]:
    theta = np.asarray(struct["Theta"], np.float32)
    if theta.ndim != 2 or theta.shape[1] != tag_count or not np.isfinite(theta).all():
        raise InputError(f"{source}: Theta must be finite and [features + 1, {tag_count}]; got {theta.shape}")
    settings = struct.get("options") or struct.get("params") or {}
    return theta[:-1], theta[-1] / np.float32(settings.get("biasFactor", BIAS_FACTOR))


def _hierarchy(
    tags: tuple[str, ...], struct: dict[str, Any], stored: dict[str, Any] | None, source: _File
) -> Hierarchy:
    def indices(value: Any) -> tuple[int, ...]:
        # MATLAB's come as uint8, uint16, doubles or a bare number; an empty one from v7.3 as None.
        found = np.asarray([] if value is None else value, np.int64).ravel() - 1
        if ((found < 0) | (found >= len(tags))).any():
            raise InputError(f"{source}: refers to a tag outside 1 to {len(tags)}")
        return tuple(found.tolist())

    def pairs(value: Any) -> Pairs:
        flat = indices(value)
        return tuple(zip(flat[::2], flat[1::2], strict=True))

    edges, synonyms = pairs(struct["directed_edges"]), pairs(struct["same_meaning_pair"])
    if stored is None:
        _log.warning("%s holds no paths; deriving them from its edges, which changes the scores.", source)
        return derive_hierarchy(tags, edges, synonyms)
    nodes = stored.get("nodes") or struct["nodes_structure"]
    kinds = {tag: kind for key, kind in _KINDS.items() for tag in indices(nodes[key])}
    layers = stored["node_layer_of_each_path"]
    last_layered = max((index for index, layer in enumerate(layers) if np.any(layer)), default=-1)
    cells = zip(stored["semantic_path_cell"], stored["weight_of_path_cell"], strict=True)
    return Hierarchy(
        edges=edges,
        synonyms=synonyms,
        ancestors=tuple(map(indices, struct["ancestor_cell"])),
        descendants=tuple(map(indices, struct["descendant_cell"])),
        kinds=tuple(kinds[tag] for tag in range(len(tags))),
        paths=tuple(
            SemanticPath(indices(path), tuple(np.ravel(weights).astype(float).tolist()), index > last_layered)
            for index, (path, weights) in enumerate(cells)
        ),
        weights=tuple(np.ravel(stored["weight_of_each_class"]).astype(float).tolist()),
    )
