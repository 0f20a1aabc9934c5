"""Semantic precision, recall and F1, and what must be read beside them: conflicts and diversity."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from d2ia_tf.errors import InputError
from d2ia_tf.semantics.bit_sets import pack, set_bits
from d2ia_tf.semantics.path_table import Labels
from d2ia_tf.semantics.vocabulary import Vocabulary


@dataclass(frozen=True)
class SemanticScores:
    """Fractions, one per image. Precision can pass 1, when one tag scores on several true paths."""

    precision: np.ndarray
    recall: np.ndarray
    f1: np.ndarray


def semantic_scores(vocabulary: Vocabulary, predicted: Labels, truth: Labels) -> SemanticScores:
    """Scores bool [images, tags] predictions, dense or sparse, against completed labels."""
    predicted, truth = checked_labels(vocabulary, predicted), checked_labels(vocabulary, truth)
    if predicted.shape != truth.shape:
        raise InputError(f"predicted has {predicted.shape[0]} images and truth has {truth.shape[0]}")
    path_table = vocabulary.path_table
    score, predicted_paths, true_paths = np.zeros((3, truth.shape[0]))
    for rows in path_table.steps(truth.shape[0]):
        size = rows.stop - rows.start
        chosen = pack(predicted[rows])
        unmatched = path_table.of_sets(pack(truth[rows]))
        predicted_paths[rows] = np.bincount(set_bits(path_table.of_sets(chosen))[1], minlength=size)
        true_paths[rows] = np.bincount(set_bits(unmatched)[1], minlength=size)
        # Heaviest first, so a path's first match is its best.
        for tags, weights in zip(path_table.tags.T, path_table.weights.T, strict=True):
            long_enough = np.flatnonzero(weights)
            matched = unmatched[long_enough] & chosen[tags[long_enough]]
            unmatched[long_enough] ^= matched
            path_id, image = set_bits(matched)
            score[rows] += np.bincount(image, weights[long_enough][path_id], minlength=size)
    return SemanticScores(
        precision=ratio(score, predicted_paths),
        recall=ratio(score, true_paths),
        f1=ratio(2 * score, predicted_paths + true_paths),
    )


def checked_labels(vocabulary: Vocabulary, labels: Labels) -> Labels:
    labels = sparse.csr_array(labels, dtype=bool) if sparse.issparse(labels) else np.asarray(labels, bool)
    if labels.ndim != 2 or labels.shape[1] != len(vocabulary):
        raise InputError(f"labels must be [images, {len(vocabulary)}]; got shape {labels.shape}")
    return labels


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Division in which 0/0 is 0."""
    return np.divide(numerator, denominator, out=np.zeros(np.shape(numerator)), where=denominator > 0)


def union_of(subsets: np.ndarray, tag_count: int) -> sparse.csr_array:
    """Tag indices [images, ...], padded with -1, to sparse bool [images, tags]."""
    flat = subsets.reshape(len(subsets), int(np.prod(subsets.shape[1:])))
    images, places = np.nonzero(flat >= 0)
    entries = (np.ones(len(images), bool), (images, flat[images, places]))
    return sparse.csr_array(entries, shape=(len(flat), tag_count))


def padded(table: sparse.csr_array) -> np.ndarray:
    """Sparse bool [images, columns] to indices [images, most], padded with -1."""
    lengths = np.diff(table.indptr)
    indices = np.full((len(lengths), lengths.max(initial=1)), -1, np.int32)
    indices[np.arange(indices.shape[1]) < lengths[:, None]] = table.indices
    return indices


def has_conflict(vocabulary: Vocabulary, labels: sparse.csr_array) -> np.ndarray:
    """Whether each set holds a tag together with its ancestor or its synonym."""
    others = sparse.triu(vocabulary.conflicts, k=1, format="csr")
    return (labels @ others).multiply(labels).sum(axis=1) > 0


def without_ancestors(vocabulary: Vocabulary, labels: sparse.csr_array) -> sparse.csr_array:
    """Drops each tag that another tag of the set implies, and so tells a reader nothing."""
    return labels > labels @ vocabulary.ancestor_table


def jaccard_diversity(subsets: np.ndarray) -> np.ndarray:
    """Each image's mean Jaccard distance between those of its subsets [images, subsets, k] that exist."""
    distances, pairs = np.zeros((2, len(subsets)))
    for first, second in itertools.combinations(subsets.transpose(1, 0, 2), 2):
        shared = ((first[:, :, None] == second[:, None]) & (first[:, :, None] >= 0)).sum(axis=(1, 2))
        sizes = np.stack([(subset >= 0).sum(axis=1) for subset in (first, second)])
        either, both_exist = sizes.sum(axis=0) - shared, sizes.all(axis=0)
        distances += both_exist * ratio(either - shared, either)
        pairs += both_exist
    return ratio(distances, pairs)


def path_scores(vocabulary: Vocabulary, true_path_ids: sparse.csr_array) -> sparse.csr_array:
    """What each tag would score by itself, [images, tags]: its weights on the image's true paths, summed."""
    path_table = vocabulary.path_table
    path_id, place = np.nonzero(path_table.weights)
    entries = (
        path_table.weights[path_id, place].astype(np.float32),
        (path_id, path_table.tags[path_id, place]),
    )
    return true_path_ids @ sparse.csr_array(entries, shape=(len(path_table.tags), len(vocabulary)))
