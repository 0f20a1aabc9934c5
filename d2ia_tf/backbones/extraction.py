"""Features for a whole collection of photos: the backbone through the cache, then PCA."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from d2ia_tf.backbones.cache import open_cache
from d2ia_tf.backbones.catalogue import backbone_of
from d2ia_tf.backbones.embedding import embed_photos
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.pretrained import find_pretrained
from d2ia_tf.errors import InputError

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
    network = backbone_of(find_pretrained(backbone), size)
    skipped: dict[int, InputError] = {}
    with open_cache(network.cache_name(), cache) as store:

        def readable(rows: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
            results = embed_photos(network, (photos[row] for row in rows), store)
            for row, (_, raw) in zip(rows, results, strict=True):
                if isinstance(raw, InputError):
                    skipped[row] = raw
                else:
                    yield row, raw

        everything = readable(range(len(photos)))
        rows = [row for row, _ in tqdm(everything, "features", len(photos), unit="photo", mininterval=1)]
        mean = components = None
        if width:
            fitted = [row for row in rows if train[row]]
            if len(fitted) < 2:
                cause = f"; {len(skipped)} were skipped, first {skipped[min(skipped)]}" if skipped else ""
                raise InputError(f"at least 2 readable training photos are needed, not {len(fitted)}{cause}")
            mean, components = _fit_pca(_chunks(raw for _, raw in readable(fitted)), width)
        source = FeatureSource(network.name, network.size, network.checksum, mean, components)
        features = np.zeros((len(photos), network.width if components is None else len(components)), "f4")
        for row, raw in readable(rows):
            features[row] = source.project(raw)
    return features, source, dict(sorted(skipped.items()))


def _chunks(rows: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    while chunk := list(itertools.islice(rows, _CHUNK_ROWS)):
        yield np.stack(chunk)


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
