import numpy as np
import pytest
from scipy import sparse

from d2ia_tf.errors import InputError
from d2ia_tf.semantics.label_metrics import label_scores, per_tag_scores

PREDICTED = np.array([[1, 1, 0, 0], [1, 0, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]], bool)
TRUTH = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0], [1, 1, 0, 0]], bool)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_case_worked_by_hand(form):
    precision, recall, support = per_tag_scores(form(PREDICTED), TRUTH)
    np.testing.assert_allclose(precision, [2 / 3, 1, 0, 0])
    np.testing.assert_allclose(recall, [1, 1 / 3, 0, 0])
    assert support.tolist() == [2, 3, 1, 0]
    assert label_scores(form(PREDICTED), form(TRUTH)) == pytest.approx(
        {
            "per_class_precision": 100 * 5 / 9,
            "per_class_recall": 100 * 4 / 9,
            "overall_precision": 60,
            "overall_recall": 50,
            "overall_f1": 100 * 6 / 11,
            "mean_class_f1": 100 * (0.8 + 0.5) / 3,
            "harmonic_class_f1": 100 * 40 / 81,
            "exact_match": 50,
        }
    )


def test_counts_match_python_sets_on_more_images_than_a_byte_counts():
    predicted, truth = np.random.default_rng(0).random((2, 1000, 4)) < 0.7
    precision, recall, _ = per_tag_scores(sparse.csr_array(predicted), sparse.csr_array(truth))
    for tag in range(4):
        said, true = set(np.flatnonzero(predicted[:, tag])), set(np.flatnonzero(truth[:, tag]))
        assert precision[tag] == pytest.approx(len(said & true) / len(said))
        assert recall[tag] == pytest.approx(len(said & true) / len(true))


def test_nothing_predicted_or_no_images_score_zero():
    assert set(label_scores(np.zeros((2, 3), bool), np.ones((2, 3), bool)).values()) == {0}
    assert set(label_scores(np.zeros((0, 3), bool), np.zeros((0, 3), bool)).values()) == {0}


def test_mismatched_shapes_are_refused():
    with pytest.raises(InputError, match=r"\(4, 4\) and \(3, 4\)"):
        label_scores(PREDICTED, TRUTH[:3])
