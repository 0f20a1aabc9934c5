"""From features and labels to the batches of the GAN's step."""

import functools
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError
from d2ia_tf.research.training.batches import Targets
from d2ia_tf.semantics.metrics import checked_labels, padded, semantic_scores, union_of
from d2ia_tf.semantics.path_table import Labels
from d2ia_tf.semantics.people import People
from d2ia_tf.semantics.true_subsets import draw_true_subsets, true_path_ids, with_peoples_subsets
from d2ia_tf.semantics.vocabulary import Vocabulary


def gan_targets(
    vocabulary: Vocabulary, labels: Labels, most: int, seed: int, people: Sequence[People] | None = None
) -> dict[str, np.ndarray]:
    """What a step needs of completed labels: each image's true paths, and true subsets with their F1."""
    labels = sparse.csr_array(checked_labels(vocabulary, labels))
    subsets = draw_true_subsets(vocabulary, labels, most, seed)
    if people is not None:
        subsets = with_peoples_subsets(vocabulary, subsets, people, seed)
    scores = [
        semantic_scores(vocabulary, union_of(subsets[:, index], len(vocabulary)), labels).f1
        for index in range(most)
    ]
    return {
        "true_path_ids": padded(true_path_ids(vocabulary, labels)),
        "true_subsets": subsets,
        "true_f1": np.stack(scores, axis=1).astype(np.float32),
    }


def of_dataset(dataset: Dataset, rows: np.ndarray, most: int, seed: int, use_people: bool = True) -> Targets:
    """The same for any batch of a data set's `rows`. The true subsets are drawn once, when first needed."""
    rows = np.sort(rows)

    @functools.cache
    def tables() -> dict[str, np.ndarray]:
        people = [dataset.people[row] for row in rows] if dataset.people and use_people else None
        return gan_targets(dataset.vocabulary, dataset.labels[rows], most, seed, people)

    return lambda batch: {name: table[np.searchsorted(rows, batch)] for name, table in tables().items()}


def of_arrays(
    vocabulary: Vocabulary, most: int, seed: int, features: Any, labels: Labels, weight: Any = None
) -> dict[str, np.ndarray]:
    features, targets = np.asarray(features, np.float32), gan_targets(vocabulary, labels, most, seed)
    tagged = targets["true_subsets"][:, 0, 0] >= 0
    if features.ndim < 2 or len(features) != len(tagged):
        raise InputError(
            f"features must be [{len(tagged)}, features], as the labels; got shape {features.shape}"
        )
    weight = tagged * _checked_weight(np.ones(len(tagged)) if weight is None else weight, len(tagged))
    return {"features": features, "keys": np.arange(len(features)), "weight": weight, **targets}


def weighted(examples: dict[str, Any], weight: Any) -> dict[str, Any]:
    count = len(examples["features"])
    return {**examples, "weight": examples.get("weight", 1) * _checked_weight(weight, count)}


def of_pairs(vocabulary: Vocabulary, most: int, seed: int, pairs: tf.data.Dataset) -> tf.data.Dataset:
    """For batches of (features, labels), or of those and weights. The true subsets are drawn in Python."""
    labels = keras.utils.unpack_x_y_sample_weight(pairs.element_spec)[1]
    if labels is None or not labels.shape.is_compatible_with([None, len(vocabulary)]):
        raise InputError(
            f"a tf.data.Dataset must give batches of (features, labels [images, {len(vocabulary)}]); "
            f"got {pairs.element_spec}"
        )
    specs = {
        "true_path_ids": tf.TensorSpec([None, None], tf.int32),
        "true_subsets": tf.TensorSpec([None, most, None], tf.int16),
        "true_f1": tf.TensorSpec([None, most], tf.float32),
    }

    def targets_of(labels: np.ndarray) -> list[np.ndarray]:
        targets = gan_targets(vocabulary, labels, most, seed)
        return [targets[name] for name in specs]

    def batch(features: tf.Tensor, labels: tf.Tensor, weight: Any = 1.0) -> dict[str, tf.Tensor]:
        values = tf.numpy_function(
            targets_of, [labels], [spec.dtype for spec in specs.values()], stateful=False
        )
        targets = {
            name: tf.ensure_shape(value, specs[name].shape) for name, value in zip(specs, values, strict=True)
        }
        tagged = tf.cast(targets["true_subsets"][:, 0, 0] >= 0, tf.float32)
        return {"features": features, "weight": tagged * tf.cast(weight, tf.float32), **targets}

    return pairs.map(tf.autograph.experimental.do_not_convert(batch)).prefetch(2)


def _checked_weight(weight: Any, count: int) -> np.ndarray:
    weight = np.asarray(weight, np.float32)
    if weight.shape != (count,) or not (np.isfinite(weight) & (weight >= 0)).all():
        raise InputError(f"sample_weight must be {count} finite numbers from 0 up; got shape {weight.shape}")
    return weight
