"""Synthetic data sets of any size. They are for timing: their scores mean nothing."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from d2ia_tf.data.authors.dia_assets import load_dia_assets
from d2ia_tf.data.dataset import Dataset
from d2ia_tf.semantics.metrics import union_of
from d2ia_tf.semantics.vocabulary import Vocabulary

ESP_TRAIN, ESP_TEST, ESP_TAGS, ESP_FEATURES = 18_689, 2_081, 268, 597


def espgame_sized(assets: str | None) -> Dataset:
    if assets is None:
        return synthetic(ESP_TRAIN, ESP_TEST, ESP_TAGS, ESP_FEATURES)
    real = load_dia_assets(assets, name="espgame", features=False)
    labels = sparse.csr_array(np.vstack([real.train_labels, real.test_labels]))
    return _with_features("espgame", real.vocabulary, labels, ESP_TEST, ESP_FEATURES)


def synthetic(train: int, test: int, tags: int, features: int) -> Dataset:
    """About five tags an image, a few of them common. Half of the tags are in trees with four children."""
    generator = np.random.default_rng(0)
    names = [f"tag {index}" for index in range(tags)]
    roots = tags // 20
    parents = [(names[child], names[(child - roots) // 4]) for child in range(roots, tags // 2)]
    vocabulary = Vocabulary.from_hierarchy(names, parents, vectors=generator.normal(size=(tags, 50)))
    popularity = generator.permutation(1 / np.arange(10, 10 + tags))
    labels = union_of(generator.choice(tags, (train + test, 5), p=popularity / popularity.sum()), tags)
    return _with_features("a synthetic data set", vocabulary, labels, test, features)


def _with_features(
    name: str, vocabulary: Vocabulary, labels: sparse.csr_array, test: int, width: int
) -> Dataset:
    generator, images = np.random.default_rng(1), labels.shape[0]
    features = labels @ generator.standard_normal((len(vocabulary), width), np.float32)
    features += 4 * generator.standard_normal(features.shape, np.float32)
    splits = np.repeat(["train", "test"], [images - test, test])
    return replace(Dataset.from_arrays(vocabulary, features / 20, labels, splits, name=name), synthetic=True)
