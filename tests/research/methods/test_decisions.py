import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse, special

from d2ia_tf.errors import InputError
from d2ia_tf.research.methods.rankers.decisions import (
    LabelCountDecision,
    LabelThresholdsDecision,
    ThresholdDecision,
    TopKDecision,
)
from d2ia_tf.semantics.label_metrics import label_scores

FEATURES = tf.constant([[1.0, -2.0], [0.5, 3.0], [-1.0, 0.0]])
SCORES = tf.constant([[0.0, 2.0, 1.0, -1.0], [1.0, 1.0, 1.0, 1.0], [-5.0, -4.0, -3.0, -3.0]])
LABELS = np.array([[1, 1, 1, 1], [0, 1, 1, 0], [0, 0, 0, 1]], bool)


def with_random_head(decision):
    decision.head.kernel.assign(np.random.default_rng(0).normal(size=decision.head.kernel.shape))
    return decision


def tags_of(decision):
    return [np.flatnonzero(row).tolist() for row in decision(FEATURES, SCORES)]


def test_top_k_takes_exactly_k_tags_even_in_a_tie():
    assert tags_of(TopKDecision(1)) == [[1], [0], [2]]
    assert tags_of(TopKDecision(2)) == [[1, 2], [0, 1], [2, 3]]
    assert tags_of(TopKDecision(9)) == [[0, 1, 2, 3]] * 3


def test_the_threshold_is_strict_and_may_leave_no_tag():
    assert tags_of(ThresholdDecision(0.0)) == [[1, 2], [0, 1, 2, 3], []]


def test_the_label_count_and_its_loss_follow_the_poster():
    decision = with_random_head(LabelCountDecision(2, 3))
    logits = decision.network(FEATURES).numpy()
    counts = logits.argmax(axis=1) + 1
    assert len(set(counts)) > 1
    assert tags_of(decision) == [tags_of(TopKDecision(int(k)))[row] for row, k in enumerate(counts)]
    expected = -special.log_softmax(logits, axis=1)[range(3), [2, 1, 0]]  # four tags count as three
    np.testing.assert_allclose(decision.loss(FEATURES, SCORES, LABELS), expected, atol=1e-5)


def test_the_label_thresholds_and_their_loss_follow_the_poster():
    decision = with_random_head(LabelThresholdsDecision(2, 4))
    above = np.float64(SCORES - decision.network(FEATURES))
    np.testing.assert_array_equal(decision(FEATURES, SCORES), above > 0)
    expected = -np.log(np.where(LABELS, special.expit(above), special.expit(-above))).sum(axis=1)
    np.testing.assert_allclose(decision.loss(FEATURES, SCORES, LABELS), expected, rtol=1e-5)


@pytest.mark.parametrize("kind", [LabelCountDecision, LabelThresholdsDecision])
def test_a_chosen_cut_mends_a_decision_that_takes_too_few_tags(kind):
    random = np.random.default_rng(0)
    labels = random.permuted(np.tile(np.arange(4) < 3, (20, 1)), axis=1)
    features, scores = np.float32(random.normal(size=(20, 2))), np.float32(labels - 2.0)
    decision = kind(2, 4)
    decision.head.bias.assign([1.0, 0.5, 0.0, -2.0] if kind is LabelCountDecision else [0.0] * 4)
    assert label_scores(decision(features, scores).numpy(), labels)["overall_f1"] <= 50
    decision.choose_cut(
        (features[rows], scores[rows], sparse.csr_array(labels[rows])) for rows in (slice(7), slice(7, 20))
    )
    np.testing.assert_array_equal(decision(features, scores), labels)


def test_the_decisions_survive_a_file_and_compile_under_xla(tmp_path):
    learned = [with_random_head(kind(2, 4, seed=1)) for kind in (LabelCountDecision, LabelThresholdsDecision)]
    learned[1].scaling.set_moments(np.array([3.0, -3.0]), np.array([4.0, 9.0]))
    inputs = [keras.Input([2]), keras.Input([4])]
    decisions = [TopKDecision(2), ThresholdDecision(0.5), *learned]
    model = keras.Model(inputs, {decision.name: decision(*inputs) for decision in decisions})
    model.save(tmp_path / "model.keras")
    loaded = tf.function(keras.saving.load_model(tmp_path / "model.keras"), jit_compile=True, autograph=False)
    decided = loaded([FEATURES, SCORES])
    assert set(decided) == {"top-k", "threshold", "label-count", "label-thresholds"}
    for decision in decisions:
        np.testing.assert_array_equal(decided[decision.name], decision(FEATURES, SCORES))


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="k must"):
        TopKDecision(0)
    with pytest.raises(InputError, match="finite"):
        ThresholdDecision(float("nan"))
    with pytest.raises(InputError, match="an output"):
        LabelCountDecision(2, 0)
