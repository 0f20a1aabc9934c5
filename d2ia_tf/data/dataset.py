"""Features, labels and splits, in memory or streamed from one HDF5 file."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from scipy import sparse

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.data.portable_paths import relative_names, restored_path, stored_path
from d2ia_tf.data.readers.features import ROWS_PER_BLOCK, check_features
from d2ia_tf.data.readers.tag_files import SPLITS
from d2ia_tf.errors import InputError, check_format, reading
from d2ia_tf.files import PathLike, whole_file
from d2ia_tf.photos.kinds import is_file
from d2ia_tf.semantics.metrics import checked_labels
from d2ia_tf.semantics.path_table import Labels
from d2ia_tf.semantics.people import Crowd, People
from d2ia_tf.semantics.vocabulary import Vocabulary

FORMAT = 3
_LOADED_BYTES = 256 * 2**20  # larger features stay on disk
_VALUES_PER_BLOCK = 2**24


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Tagged images. Build one with `from_arrays`, or `load` what `d2ia prepare` wrote."""

    name: str
    vocabulary: Vocabulary
    features: Any  # [images, features]: an array, or an open HDF5 table; use `read`
    labels: sparse.csr_array  # bool [images, tags], completed with ancestors and synonyms
    raw_labels: sparse.csr_array | None  # as people gave them; the authors' files have none
    splits: np.ndarray  # a name from SPLITS per image
    images: tuple[str, ...]
    groups: np.ndarray  # images with one number stay in one split
    feature_source: FeatureSource | None = None  # the backbone and projection that made the features
    photo_folder: str | None = None
    synthetic: bool = False
    paper_name: str | None = None  # set only for the paper's own data sets
    released_weights: tuple[np.ndarray, np.ndarray] | None = None  # the DIA authors' kernel and bias
    people: tuple[People, ...] | None = None  # each person's tags per image, dropped rare ones included

    @classmethod
    def from_arrays(
        cls,
        vocabulary: Vocabulary,
        features: np.ndarray,
        labels: Labels,
        splits: Any = None,
        images: Any = None,
        name: str = "arrays",
    ) -> Self:
        """Completes the bool [images, tags] `labels`. Without `splits`, a seeded tenth is for testing."""
        features = np.asarray(features)
        check_features(features)
        raw = sparse.csr_array(checked_labels(vocabulary, labels))
        groups = np.arange(len(features))
        splits = seeded_splits(groups) if splits is None else np.asarray(splits, str)
        images = tuple(map(str, groups if images is None else images))
        sizes = {
            "features": len(features),
            "labels": raw.shape[0],
            "splits": len(splits),
            "images": len(images),
        }
        if len(set(sizes.values())) > 1:
            raise InputError(f"the numbers of rows differ: {sizes}")
        if unknown := set(splits.tolist()) - set(SPLITS):
            raise InputError(f"a split is one of {', '.join(SPLITS)}, not {min(unknown)!r}")
        return cls(name, vocabulary, features, vocabulary.complete(raw), raw, splits, images, groups)

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"<Dataset {self.title!r}: {len(self)} images, {len(self.vocabulary)} tags>"

    @property
    def title(self) -> str:
        return f"{self.name} (synthetic)" if self.synthetic else self.name

    @property
    def feature_count(self) -> int:
        return self.features.shape[1]

    @property
    def given_labels(self) -> sparse.csr_array:
        """The labels before completion with ancestors, or the completed ones if those are not known."""
        return self.labels if self.raw_labels is None else self.raw_labels

    def photo(self, row: int) -> Path | None:
        """A row's photo. None if it is outside `photo_folder`, as a data set may be a stranger's."""
        if self.photo_folder is None:
            return None
        folder = Path(os.path.normpath(Path(self.photo_folder).absolute()))
        path = Path(os.path.normpath(folder / self.images[row]))
        return path if path.is_relative_to(folder) else None

    def has_photos(self) -> bool:
        return (photo := self.photo(0)) is not None and photo.exists()

    def rows(self, split: str) -> np.ndarray:
        """The rows of a split. Without validation rows, a seeded tenth of the training rows serves."""
        rows = np.flatnonzero(self.splits == split)
        if split == "validation" and not len(rows):
            train = self.rows("train")
            return train[_seeded_tenth(self.groups[train], seed=1)]
        return rows

    def read(self, rows: np.ndarray) -> np.ndarray:
        """The features of any rows, in any order, as float32."""
        if isinstance(self.features, np.ndarray):
            return np.asarray(self.features[rows], np.float32)
        rising, places = np.unique(rows, return_inverse=True)
        return self.features[rising][places]

    def blocks(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields (rows, features) in blocks of bounded size."""
        size = max(1, min(ROWS_PER_BLOCK, _VALUES_PER_BLOCK // self.feature_count))
        for start in range(0, len(rows), size):
            block = rows[start : start + size]
            yield block, self.read(block)

    def moments(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's mean and variance over `rows`."""
        mean = sum(block.sum(axis=0, dtype=np.float64) for _, block in self.blocks(rows)) / len(rows)
        squares = sum(np.square(block - mean).sum(axis=0) for _, block in self.blocks(rows))
        return np.asarray(mean), np.asarray(squares / len(rows))

    @cached_property
    def crowd(self) -> Crowd:
        return Crowd(self.people or ())

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of all that training and evaluation depend on."""
        digest = hashlib.sha256(json.dumps(self.vocabulary.to_config(), sort_keys=True).encode())
        for _, block in self.blocks(np.arange(len(self))):
            digest.update(np.ascontiguousarray(block, "<f4").data)
        tables = [table for table in (self.labels, self.raw_labels) if table is not None]
        parts = [part for table in tables for part in (table.indptr, table.sorted_indices().indices)]
        for numbers in (*parts, self.groups, *(self.splits == split for split in SPLITS)):
            digest.update(numbers.astype("<i8").data)
        for weights in self.released_weights or ():
            digest.update(np.ascontiguousarray(weights, "<f4").data)
        if self.people is not None:
            digest.update(json.dumps(self.people).encode())
        return digest.hexdigest()

    def save(self, path: PathLike) -> None:
        """Folders are stored relative to `path`, and the file is no more readable than the photos."""
        about = {key: getattr(self, key) for key in _ABOUT} | {"vocabulary": self.vocabulary.to_config()}
        about["feature_source"] = self.feature_source and self.feature_source.to_config()
        folders = {"photos": self.photo_folder}
        if self.feature_source and Path(self.feature_source.backbone).is_absolute():
            folders["backbone"] = self.feature_source.backbone
        about["folders"] = {key: stored_path(folder, Path(path)) for key, folder in folders.items() if folder}
        photos = [photo for row in range(len(self)) if (photo := self.photo(row)) and is_file(photo)]
        # Through a Python file, since HDF5's own driver can crash the process on a full disk.
        with (
            whole_file(path, photos or None) as draft,
            draft.open("w+b") as stream,
            h5py.File(stream, "w") as file,
        ):
            file.attrs.update(kind=_KIND, format=FORMAT, checksum=self.checksum)
            file["about"] = json.dumps(about)
            features = file.create_dataset("features", self.features.shape, np.float32)
            for rows, block in self.blocks(np.arange(len(self))):
                features[rows[0] : rows[-1] + 1] = block
            for key in ("labels", "raw_labels"):
                if (table := getattr(self, key)) is not None:
                    file[f"{key}/indptr"], file[f"{key}/indices"] = table.indptr, table.indices
            file["splits"] = self.splits.astype("S")
            file["groups"] = self.groups
            file["images"] = json.dumps(relative_names(self.images, self.photo_folder))
            file["people"] = json.dumps(self.people)
            file.attrs["text_checksum"] = _text_checksum(file)
            if self.released_weights is not None:
                file["released/kernel"], file["released/bias"] = self.released_weights

    @classmethod
    def load(cls, path: PathLike) -> Self:
        with reading(path, "a d2ia data set"), ExitStack() as on_error:
            Path(path).stat()
            file = on_error.enter_context(h5py.File(path, "r", locking=False))
            if file.attrs.get("kind") != _KIND:
                raise InputError(f"{path}: is not a d2ia data set; make one with `d2ia prepare`")
            check_format(path, file.attrs["format"], FORMAT)
            _refuse_outside_data(path, file)
            damaged = f"{path}: is damaged (its checksum does not match); prepare it again"
            is_format_1 = "people" not in file
            if not is_format_1 and _text_checksum(file) != file.attrs["text_checksum"]:
                raise InputError(damaged)
            people = None if is_format_1 else json.loads(file["people"][()])
            about = json.loads(file["about"][()])
            vocabulary = Vocabulary.from_config(about["vocabulary"])
            folders = {key: restored_path(way, Path(path)) for key, way in about.get("folders", {}).items()}
            if about["feature_source"]:
                about["feature_source"] = FeatureSource.from_config(about["feature_source"] | folders)
            features = file["features"]

            def labels(key: str) -> sparse.csr_array:
                indices, indptr = file[key]["indices"][()], file[key]["indptr"][()]
                shape = (len(features), len(vocabulary))
                table = sparse.csr_array((np.ones(len(indices), bool), indices, indptr), shape=shape)
                table.check_format()
                return table

            released = file.get("released")
            dataset = cls(
                vocabulary=vocabulary,
                features=features if features.nbytes > _LOADED_BYTES else features[()],
                labels=labels("labels"),
                raw_labels=labels("raw_labels") if "raw_labels" in file else None,
                splits=file["splits"][()].astype(str),
                images=tuple(json.loads(file["images"][()])),
                groups=file["groups"][()],
                released_weights=(released["kernel"][()], released["bias"][()]) if released else None,
                people=people and tuple(tuple(map(tuple, said)) for said in people),
                photo_folder=folders.get("photos", about.get("photo_folder")),  # the latter before format 3
                **{key: about[key] for key in _ABOUT},
            )
            if dataset.checksum != file.attrs["checksum"]:
                raise InputError(damaged)
            on_error.pop_all()
        return dataset


_KIND = "d2ia data set"
_ABOUT = ("name", "feature_source", "synthetic", "paper_name")


def _text_checksum(file: h5py.File) -> str:
    """SHA-256 of the names and the projection, which `Dataset.checksum` leaves out."""
    return hashlib.sha256(b"".join(file[key][()] for key in ("about", "images", "people"))).hexdigest()


def _refuse_outside_data(path: PathLike, file: h5py.File) -> None:
    """HDF5 lets a file take its values from any other file on the disk."""

    def points_outside(name: str, link: Any) -> str | None:
        if not isinstance(link, h5py.HardLink):
            return name
        item = file[name]
        return name if isinstance(item, h5py.Dataset) and (item.external or item.is_virtual) else None

    if name := file.visititems_links(points_outside):
        raise InputError(f"{path}: its {name!r} is a link to other data, which a data set never holds")


def seeded_splits(groups: np.ndarray) -> np.ndarray:
    return np.where(_seeded_tenth(groups, seed=0), "test", "train")


def _seeded_tenth(groups: np.ndarray, seed: int) -> np.ndarray:
    """Marks whole groups until they hold about a tenth of the rows; never all of the groups."""
    names, sizes = np.unique(groups, return_counts=True)
    # RandomState, because NumPy promises its stream for good, and saved runs rely on this choice.
    order = np.random.RandomState(seed).permutation(len(names))
    tenth = max(1, round(len(groups) / 10))
    order = order[np.argsort(sizes[order] > 2 * tenth, kind="stable")]
    taken = min(np.searchsorted(np.cumsum(sizes[order]), tenth) + 1, len(names) - 1)
    return np.isin(groups, names[order[: max(taken, 0)]])
