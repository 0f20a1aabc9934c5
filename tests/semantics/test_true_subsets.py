from collections import Counter

import numpy as np
from hypothesis import given

from d2ia_tf import Vocabulary
from d2ia_tf.semantics.metrics import has_conflict, union_of
from d2ia_tf.semantics.true_subsets import draw_true_subsets
from tests import plain

FIGURE_3 = Vocabulary.from_hierarchy(
    ["lady", "woman", "people", "person", "cactus", "plant", "cat", "animal"],
    [("lady", "woman"), ("woman", "people"), ("cactus", "plant"), ("cat", "animal")],
    [("people", "person")],
)


def drawn(tag_sets, most):
    return draw_true_subsets(FIGURE_3, FIGURE_3.complete(FIGURE_3.encode(tag_sets)), most, seed=0)


def test_the_papers_example_has_16_pairs_and_12_triples():
    sizes = (drawn([["lady", "cactus", "cat"]], 100) >= 0).sum(axis=2)
    assert Counter(sizes[sizes > 0]) == {2: 16, 3: 12}


def test_subsets_are_uniform_with_either_synonym():
    counts = plain.subset_counts(drawn([["lady", "cactus", "cat"]] * 1000, 10))
    law = {subset: 1 / 56 if subset & {2, 3} else 1 / 28 for subset in counts}
    assert np.isclose(sum(law.values()), 1)
    assert plain.goodness_of_fit(counts, law) > 1e-3


def test_one_path_gives_single_tags_and_no_tag_gives_nothing():
    single, untagged = drawn([["cat"], []], 3)
    assert sorted(single.ravel()) == [-1, 6, 7] and (untagged == -1).all()


@given(plain.vocabularies())
def test_subsets_are_true_distinct_and_different(vocabulary):
    labels = vocabulary.complete(np.random.default_rng(0).random((5, len(vocabulary))) < 0.4)
    for truth, subsets in zip(labels.toarray(), draw_true_subsets(vocabulary, labels, 10, 0), strict=True):
        members = union_of(subsets[subsets[:, 0] >= 0], len(vocabulary))
        assert not has_conflict(vocabulary, members).any()
        assert (members.toarray() <= truth).all()
        assert len(np.unique(members.toarray(), axis=0)) == members.shape[0]
