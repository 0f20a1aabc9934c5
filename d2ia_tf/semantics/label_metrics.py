"""The LSEP poster's metrics, which count plain matches and know nothing of the hierarchy."""

import numpy as np
from scipy import sparse

from d2ia_tf.errors import InputError
from d2ia_tf.semantics.metrics import ratio
from d2ia_tf.semantics.path_table import Labels


def label_scores(predicted: Labels, truth: Labels) -> dict[str, float]:
    """Scores bool [images, tags] predictions, dense or sparse, in percent. 0/0 is 0.

    The per-class means run over the tags that some image truly has, since no other tag has a recall.
    Papers mean either of two things by per-class F1, so both are here: the mean of the tags' F1, and the
    harmonic mean of per-class precision and recall.
    """
    predicted, truth = _tables(predicted, truth)
    precision, recall, support = per_tag_scores(predicted, truth)
    precision, recall = precision[support > 0], recall[support > 0]
    hits = predicted.multiply(truth).sum()
    overall_precision, overall_recall = ratio(hits, predicted.sum()), ratio(hits, truth.sum())
    fractions = {
        "per_class_precision": _mean(precision),
        "per_class_recall": _mean(recall),
        "overall_precision": overall_precision,
        "overall_recall": overall_recall,
        "overall_f1": _harmonic_mean(overall_precision, overall_recall),
        "mean_class_f1": _mean(_harmonic_mean(precision, recall)),
        "harmonic_class_f1": _harmonic_mean(_mean(precision), _mean(recall)),
        "exact_match": _mean((predicted != truth).sum(axis=1) == 0),
    }
    return {name: 100 * float(fraction) for name, fraction in fractions.items()}


def per_tag_scores(predicted: Labels, truth: Labels) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each tag's precision and recall as fractions, and the number of images that truly have it."""
    predicted, truth = _tables(predicted, truth)
    hits, support = predicted.multiply(truth).sum(axis=0), truth.sum(axis=0)
    return ratio(hits, predicted.sum(axis=0)), ratio(hits, support), support


def _tables(predicted: Labels, truth: Labels) -> tuple[sparse.csr_array, sparse.csr_array]:
    shapes = np.shape(predicted), np.shape(truth)
    if shapes[0] != shapes[1] or len(shapes[0]) != 2:
        raise InputError(f"predicted and truth must both be [images, tags]; got {shapes[0]} and {shapes[1]}")
    return sparse.csr_array(predicted, dtype=bool), sparse.csr_array(truth, dtype=bool)


def _mean(values: np.ndarray) -> np.ndarray:
    return ratio(values.sum(), np.asarray(len(values)))


def _harmonic_mean(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return ratio(2 * precision * recall, precision + recall)
