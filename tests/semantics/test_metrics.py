import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from d2ia_tf import InputError, Vocabulary, semantic_scores
from d2ia_tf.semantics import metrics
from tests import plain
from tests.plain_scores import PlainScores

PETS = Vocabulary.from_hierarchy(["cat", "dog", "animal", "sky"], [("cat", "animal"), ("dog", "animal")])


def stacked(scores):
    return np.column_stack([scores.precision, scores.recall, scores.f1])


def plain_scores(vocabulary, predicted, truth):
    rule = PlainScores(vocabulary)
    pairs = zip(predicted, truth, strict=True)
    return [rule.scores(set(np.flatnonzero(ours)), set(np.flatnonzero(true))) for ours, true in pairs]


@pytest.mark.parametrize("name", ["espgame", "iaprtc12"])
def test_scores_match_the_authors_code(released, shared, name):
    lines = (shared / "reference" / f"{name}_semantic_scores.jsonl").read_text().splitlines()
    cases, vocabulary = list(map(json.loads, lines)), released[name].vocabulary
    predicted = vocabulary.encode(case["predicted"] for case in cases).toarray()
    truth = released[name].test_labels[[case["test_image"] for case in cases]]
    expected = [[case["precision"], case["recall"], case["f1"]] for case in cases]
    np.testing.assert_allclose(stacked(semantic_scores(vocabulary, predicted, truth)), expected, atol=1e-6)
    np.testing.assert_allclose(plain_scores(vocabulary, predicted, truth), expected, atol=1e-6)


@given(plain.vocabularies(), st.integers(0, 99))
def test_scores_equal_the_plain_rule_on_any_hierarchy(vocabulary, seed):
    predicted, raw = np.random.default_rng(seed).random((2, 70, len(vocabulary))) < 0.25
    truth = vocabulary.complete(raw).toarray()
    ours = stacked(semantic_scores(vocabulary, predicted, sparse.csr_array(truth)))
    np.testing.assert_allclose(ours, plain_scores(vocabulary, predicted, truth), atol=1e-9)


@given(plain.vocabularies(), st.integers(0, 99))
def test_a_tags_path_score_is_its_score_when_alone(vocabulary, seed):
    truth = vocabulary.complete(np.random.default_rng(seed).random((1, len(vocabulary))) < 0.3)
    path_ids = vocabulary.path_table.of(truth)
    alone = semantic_scores(vocabulary, np.eye(len(vocabulary)), truth[[0] * len(vocabulary)])
    np.testing.assert_allclose(
        metrics.path_scores(vocabulary, path_ids).toarray()[0], alone.recall * path_ids.nnz, 1e-6
    )


def test_a_redundant_tag_costs_nothing_and_nothing_scores_zero():
    predicted = PETS.encode([["cat"], ["cat", "animal"], ["animal"], [], ["sky"]])
    truth = PETS.complete(PETS.encode([["cat"]] * 4 + [[]]))
    np.testing.assert_allclose(semantic_scores(PETS, predicted, truth).f1, [1, 1, 0.35, 0, 0])
    assert metrics.has_conflict(PETS, predicted).tolist() == [False, True, False, False, False]
    assert PETS.decode(metrics.without_ancestors(PETS, predicted))[1:3] == [["cat"], ["animal"]]


def test_diversity_is_the_mean_jaccard_distance():
    subsets = np.array([[[0, 1], [1, 0], [0, 1]], [[0, 1], [1, 2], [3, -1]]])
    np.testing.assert_allclose(metrics.jaccard_diversity(subsets), [0, (2 / 3 + 1 + 1) / 3])


@pytest.mark.parametrize(
    ("shape", "message"), [((2, 3), r"\[images, 4\]"), ((3, 4), "3 images and truth has 2")]
)
def test_mismatched_sizes_are_named(shape, message):
    with pytest.raises(InputError, match=message):
        semantic_scores(PETS, np.zeros(shape), np.zeros((2, 4)))


def test_a_subset_that_was_not_given_adds_no_diversity():
    subsets = np.array([[[0, 1], [0, 2], [-1, -1]], [[0, 1], [-1, -1], [-1, -1]]])
    np.testing.assert_allclose(metrics.jaccard_diversity(subsets), [2 / 3, 0])
