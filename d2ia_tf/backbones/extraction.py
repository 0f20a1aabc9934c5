"""Features for a whole collection of photos: the backbone through the cache, then PCA."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from d2ia_tf.backbones.cache import FeatureCache, file_stamp, open_cache
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.errors import InputError, reading

if TYPE_CHECKING:
    from d2ia_tf.backbones.backbone import Backbone

_CHUNK_ROWS = 2048


def extract_features(
    photos: Sequence[Path],
    train: np.ndarray,
    *,
    backbone: str,
    size: int | None,
    width: int,
    cache: Path | None = None,
) -> tuple[np.ndarray, FeatureSource, dict[int, InputError]]:
    """Returns float32 [photos, width], how it was made, and why each row left at zero was skipped.

    PCA is fitted on the readable photos that `train` marks, and keeps fewer than `width` components where
    they span fewer. A `width` of 0 keeps the backbone's own output.
    """
    if width < 0:
        raise InputError(f"the feature width must be 0 (no projection) or more, not {width}")
    if len(train) != len(photos):
        raise InputError(f"train has {len(train)} entries for {len(photos)} photos")
    from d2ia_tf.backbones.backbone import (
        Backbone,  # Here, so that bad arguments need not wait for TensorFlow.
    )

    network = Backbone.load(backbone, size)
    with open_cache(cache, network.checksum, network.size) as store:
        skipped = _fill_cache(store, network, photos)
        readable = [row for row in range(len(photos)) if row not in skipped]
        mean = components = None
        if width:
            fitted = [row for row in readable if train[row]]
            if len(fitted) < 2:
                cause = f"; {len(skipped)} were skipped, first {skipped[min(skipped)]}" if skipped else ""
                raise InputError(f"at least 2 readable training photos are needed, not {len(fitted)}{cause}")
            mean, components = _fit_pca((raw for _, raw in _chunks(store, photos, fitted)), width)
        source = FeatureSource(network.name, network.size, network.checksum, mean, components)
        features = np.zeros((len(photos), network.width if components is None else len(components)), "f4")
        for rows, raw in _chunks(store, photos, readable):
            features[rows] = source.project(raw)
    return features, source, skipped


def _fill_cache(store: FeatureCache, network: "Backbone", photos: Sequence[Path]) -> dict[int, InputError]:
    skipped: dict[int, InputError] = {}
    # Stamps are taken before decoding, so a photo edited meanwhile is read again next time.
    stamps: dict[int, str] = {}
    for row, photo in enumerate(photos):
        try:
            with reading(photo, "a photo"):
                stamp = file_stamp(photo)
        except InputError as error:
            skipped[row] = error
            continue
        if not store.has(photo, stamp):
            stamps[row] = stamp
    results = network.features(photos[row] for row in stamps)
    done = len(photos) - len(stamps)
    with tqdm(desc="features", total=len(photos), initial=done, unit="photo", mininterval=1) as progress:
        for (row, stamp), (photo, raw) in zip(stamps.items(), results, strict=True):
            if isinstance(raw, InputError):
                skipped[row] = raw
            else:
                store.put(photo, stamp, raw)
            progress.update()
    return dict(sorted(skipped.items()))


def _chunks(
    store: FeatureCache, photos: Sequence[Path], rows: list[int]
) -> Iterator[tuple[list[int], np.ndarray]]:
    for start in range(0, len(rows), _CHUNK_ROWS):
        chunk = rows[start : start + _CHUNK_ROWS]
        yield chunk, np.stack([store.get(photos[row]) for row in chunk])


def _fit_pca(chunks: Iterator[np.ndarray], width: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the leading components, from running sums, so that memory does not grow with the rows."""
    first = next(chunks).astype(np.float64)
    count, total, products = len(first), first.sum(axis=0), first.T @ first
    for chunk in chunks:
        rows = chunk.astype(np.float64)
        count += len(rows)
        total += rows.sum(axis=0)
        products += rows.T @ rows
    mean = total / count
    variances, directions = np.linalg.eigh(products / count - np.outer(mean, mean))
    spanned = int(np.sum(variances > 1e-12 * np.trace(products) / count))
    if not spanned:
        raise InputError(f"all {count} training photos look the same, so there is nothing to learn from")
    components = directions[:, ::-1][:, : min(width, spanned)].T
    # An eigenvector's sign is arbitrary; fixing it gives the same features with any LAPACK.
    largest = np.take_along_axis(components, np.abs(components).argmax(axis=1, keepdims=True), axis=1)
    return mean, components * np.sign(largest)
