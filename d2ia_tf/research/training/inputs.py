"""The features that a tagger reads for a data set's images."""

from dataclasses import replace

import numpy as np

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError


def inputs_for(source: FeatureSource | None, dataset: Dataset) -> Dataset:
    """The data set itself or, where its features were made another way, with `source`'s of its photos."""
    theirs = dataset.feature_source
    if source is None or (source.matches(theirs) if theirs else not dataset.has_photos()):
        return dataset
    if not dataset.has_photos():
        raise InputError(
            f"the features of {dataset.name} come from another backbone or projection than the model's, "
            f"and its photos are not in {dataset.photo_folder or 'any known folder'}"
        )
    return replace(dataset, features=_PhotoFeatures(source, dataset), feature_source=source)


class _PhotoFeatures:
    """A table whose rows come through the backbone's cache when they are read."""

    def __init__(self, source: FeatureSource, dataset: Dataset) -> None:
        self._source, self._dataset = source, dataset
        self.shape = (len(dataset), self[np.array([0])].shape[1])

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        dataset, photos, found = self._dataset, [], []
        for row in rows:
            if (photo := dataset.photo(row)) is None:
                raise InputError(f"{dataset.name}: {dataset.images[row]!r} is outside {dataset.photo_folder}")
            photos.append(photo)
        for _, features in self._source.features(photos):
            if isinstance(features, InputError):
                raise features
            found.append(features)
        return np.stack(found)
