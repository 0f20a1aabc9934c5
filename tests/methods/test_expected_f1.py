import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from d2ia_tf import Vocabulary
from d2ia_tf.methods.d2ia_plus.expected_f1 import ExpectedF1
from d2ia_tf.semantics.metrics import has_conflict, jaccard_diversity, union_of
from tests import plain


def select(vocabulary, scores, k, count=5, diversity=None, true_paths=3.0):
    scores = tf.constant(scores, tf.float32)
    scorer = SimpleNamespace(expectations=lambda _: (scores, tf.fill(scores.shape[:1], true_paths)))
    return ExpectedF1(vocabulary, 0.3).select(scorer, None, None, k, count, diversity).numpy()


def random_scores(vocabulary, images=30):
    return np.random.default_rng(0).random((images, len(vocabulary))) ** 4


@settings(max_examples=10)
@given(plain.vocabularies(), st.sampled_from([0, 0.3, 1]))
def test_subsets_are_distinct_and_different(vocabulary, diversity):
    subsets = select(vocabulary, random_scores(vocabulary), 3, diversity=diversity)
    members = union_of(subsets.reshape(-1, 3), len(vocabulary))
    assert not has_conflict(vocabulary, members).any() and members.nnz == (subsets >= 0).sum()
    assert all(
        len({frozenset(subset[subset >= 0]) for subset in image} - {frozenset()}) == 5 for image in subsets
    )


def test_the_first_subset_has_the_best_expected_f1_of_all(demo):
    vocabulary, scores = demo.vocabulary, random_scores(demo.vocabulary)
    every = np.array([each for each in itertools.combinations(range(-2, len(vocabulary)), 3) if each[2] >= 0])
    every = union_of(every, len(vocabulary))
    every = every[~has_conflict(vocabulary, every)]

    def expected_f1(subsets):
        return 2 * (subsets @ scores.T) / (subsets @ vocabulary.path_table.count_alone + 3)[:, None]

    found = union_of(select(vocabulary, scores, 3, count=1), len(vocabulary))
    np.testing.assert_allclose(np.diag(expected_f1(found)), expected_f1(every).max(axis=0), 1e-5)


def test_diversity_moves_the_later_subsets_apart_and_leaves_the_first(demo):
    scores = random_scores(demo.vocabulary) ** 3
    near, far = (select(demo.vocabulary, scores, 3, diversity=diversity) for diversity in (0, 1))
    np.testing.assert_array_equal(near[:, 0], far[:, 0])
    assert jaccard_diversity(far).mean() > jaccard_diversity(near).mean() + 0.05
    assert union_of(far, len(demo.vocabulary)).nnz > 1.3 * union_of(near, len(demo.vocabulary)).nnz


def test_no_subset_pads_with_an_ancestor_or_an_unlikely_tag():
    vocabulary = Vocabulary.from_hierarchy(["cat", "animal", "sky", "sea", "car"], [("cat", "animal")])
    subsets = select(vocabulary, [[0.9, 0.7, 0.8, 0.3, 0.01]], 3, true_paths=2.0)
    assert subsets[0, 0].tolist() == [0, 2, -1]
    assert 1 not in subsets and 4 not in subsets


@pytest.mark.parametrize(("tags", "k", "found"), [("a", 1, 1), ("ab", 2, 3)])
def test_subsets_are_empty_once_none_is_left(tags, k, found):
    subsets = select(Vocabulary.from_hierarchy(list(tags)), [[0.5] * len(tags)], k)
    assert (subsets[0, :, 0] >= 0).tolist() == [True] * found + [False] * (5 - found)
