import numpy as np
import pytest
from scipy import sparse

from d2ia_tf.semantics.cutoffs import Rankings
from d2ia_tf.semantics.label_metrics import label_scores


@pytest.mark.parametrize("digits", [0, 6])
@pytest.mark.parametrize("share", [0.3, 1])
def test_the_cuts_are_the_best_of_all_that_are_possible(digits, share):
    random = np.random.default_rng(0)
    truth = random.random((12, 6)) < share
    scores = np.float32(truth + random.normal(size=truth.shape)).round(digits)
    rankings = Rankings.of((scores[rows], sparse.csr_array(truth[rows])) for rows in (slice(5), slice(5, 12)))

    def f1(predicted):
        return label_scores(predicted, truth)["overall_f1"]

    ranks = np.argsort(-scores, kind="stable").argsort()
    k, its_f1 = rankings.best_k()
    assert f1(ranks < k) == pytest.approx(its_f1) == max(f1(ranks < other) for other in range(1, 7))
    threshold, its_f1 = rankings.best_threshold()
    assert f1(scores > threshold) == pytest.approx(its_f1) == max(f1(scores >= cut) for cut in scores.flat)
