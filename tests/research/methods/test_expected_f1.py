import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from d2ia_tf import Vocabulary
from d2ia_tf.models.best_subsets import bare_roots
from d2ia_tf.research.methods.d2ia_plus.expected_f1 import ExpectedF1
from d2ia_tf.semantics.metrics import has_conflict, union_of
from tests import plain


def select(vocabulary, scores, k, count=5, diversity=None, true_paths=3.0, banned=None, **settings):
    scores = tf.constant(scores, tf.float32)
    scorer = SimpleNamespace(expectations=lambda _: (scores, tf.fill(scores.shape[:1], true_paths)))
    selector = ExpectedF1(vocabulary, 0.3, **{"regroups": False} | settings)
    return selector.select(scorer, None, None, k, count, diversity, banned).numpy()


def as_sets(image):
    return [set(subset[subset >= 0]) for subset in image if subset.max() >= 0]


def random_scores(vocabulary, images=30):
    return np.random.default_rng(0).random((images, len(vocabulary))) ** 4


@settings(max_examples=10)
@given(plain.vocabularies(), st.sampled_from([0, 0.3, 1]))
def test_each_subset_is_distinct_brings_a_new_tag_and_holds_no_other(vocabulary, diversity):
    subsets = select(vocabulary, random_scores(vocabulary), 3, diversity=diversity)
    members = union_of(subsets.reshape(-1, 3), len(vocabulary))
    assert not has_conflict(vocabulary, members).any() and members.nnz == (subsets >= 0).sum()
    implications = vocabulary.implications.toarray()
    for found in map(as_sets, subsets):
        assert found and not any(first <= second for first, second in itertools.permutations(found, 2))
        for index, subset in enumerate(found):
            shown = set().union(*found[:index])
            assert subset - shown and not implications[list(shown)][:, list(subset - shown)].any()


def test_a_regrouping_selector_gives_five_different_subsets(demo):
    subsets = select(demo.vocabulary, random_scores(demo.vocabulary), 3, regroups=True)
    assert not has_conflict(demo.vocabulary, union_of(subsets.reshape(-1, 3), len(demo.vocabulary))).any()
    assert all(len(set(map(frozenset, as_sets(image)))) == 5 for image in subsets)


def test_the_first_subset_has_the_best_expected_f1_of_all(demo):
    vocabulary, scores = demo.vocabulary, random_scores(demo.vocabulary)
    every = np.array([each for each in itertools.combinations(range(-2, len(vocabulary)), 3) if each[2] >= 0])
    every = union_of(every, len(vocabulary))
    every = every[~has_conflict(vocabulary, every)]

    def expected_f1(subsets):
        return 2 * (subsets @ scores.T) / (subsets @ vocabulary.path_table.count_alone + 3)[:, None]

    found = union_of(select(vocabulary, scores, 3, count=1), len(vocabulary))
    np.testing.assert_allclose(np.diag(expected_f1(found)), expected_f1(every).max(axis=0), 1e-5)


def test_each_step_of_diversity_brings_more_tags_and_leaves_the_first_subset(demo):
    scores = random_scores(demo.vocabulary) ** 3
    found = [select(demo.vocabulary, scores, 3, diversity=diversity) for diversity in (0, 0.1, 0.3, 1)]
    assert all(np.array_equal(subsets[:, 0], found[0][:, 0]) for subsets in found)
    assert (np.diff([union_of(subsets, len(demo.vocabulary)).nnz for subsets in found]) > 0).all()


@pytest.mark.parametrize("regroups", [False, True])
def test_banned_and_hidden_tags_give_way_to_the_next_best(regroups):
    vocabulary, banned = Vocabulary.from_hierarchy(list("abcd")), np.array([[0, 1, 0, 0], [1, 1, 1, 1]], bool)
    subsets = select(vocabulary, [[0.9, 0.8, 0.7, 0.6]] * 2, 2, banned=banned, hidden=[0], regroups=regroups)
    assert as_sets(subsets[0])[0] == set(subsets[0].ravel()) - {-1} == {2, 3} and (subsets[1] == -1).all()


def test_a_root_is_bare_unless_photos_have_it_alone():
    edges = [("beach", "places"), ("puppy", "dog")]
    vocabulary = Vocabulary.from_hierarchy(["beach", "places", "puppy", "dog", "sky"], edges)
    labels = vocabulary.complete(vocabulary.encode([["beach", "puppy"], ["beach", "dog"]]))
    assert bare_roots(vocabulary, labels) == [1]


def test_no_subset_pads_with_an_ancestor_or_an_unlikely_tag():
    vocabulary = Vocabulary.from_hierarchy(["cat", "animal", "sky", "sea", "car"], [("cat", "animal")])
    subsets = select(vocabulary, [[0.9, 0.7, 0.8, 0.3, 0.01]], 3, true_paths=2.0)
    assert subsets[0, 0].tolist() == [0, 2, -1]
    assert 1 not in subsets and 4 not in subsets


@pytest.mark.parametrize(("tags", "k", "found"), [("a", 1, 1), ("ab", 2, 1), ("ab", 1, 2), ("ab", 3, 1)])
def test_subsets_are_empty_once_none_is_left(tags, k, found):
    subsets = select(Vocabulary.from_hierarchy(list(tags)), [[0.5] * len(tags)], k)
    assert (subsets[0, :, 0] >= 0).tolist() == [True] * found + [False] * (5 - found)
