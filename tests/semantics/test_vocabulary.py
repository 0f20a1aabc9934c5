import itertools
import json

import numpy as np
import pytest

from d2ia_tf import InputError, Vocabulary
from d2ia_tf.semantics.vectors import borrow_missing, cooccurrence_vectors

PEOPLE = Vocabulary.from_hierarchy(
    ["lady", "woman", "boy", "people", "person", "sky"],
    [("lady", "woman"), ("woman", "people"), ("boy", "person")],
    [("people", "person")],
)


def test_path_weights_follow_the_papers_rule():
    lady, boy = PEOPLE.hierarchy.paths
    assert (lady.tags, boy.tags) == ((0, 1, 3, 4), (2, 3, 4))
    np.testing.assert_allclose(
        lady.weights + boy.weights, [1, 0.7, 0.1633, 0.1633, 1, 0.2333, 0.2333], atol=1e-4
    )
    np.testing.assert_allclose(PEOPLE.weights, [1, 0.7, 1, 0.3967, 0.3967, 1], atol=1e-4)


def test_completion_and_conflicts_reach_ancestors_and_synonyms():
    assert PEOPLE.decode(PEOPLE.complete(PEOPLE.encode([["boy"]]))) == [["boy", "people", "person"]]
    assert PEOPLE.decode(PEOPLE.conflicts)[1] == ["lady", "woman", "people", "person"]


def test_it_survives_json():
    vocabulary = PEOPLE.with_vectors(np.random.default_rng(0).normal(size=(6, 3)))
    again = Vocabulary.from_config(json.loads(json.dumps(vocabulary.to_config())))
    assert again.hierarchy == vocabulary.hierarchy
    np.testing.assert_array_equal(again.similarity(), vocabulary.similarity())


def test_similarity_is_half_plus_half_the_cosine():
    vocabulary = Vocabulary.from_hierarchy(list("abcd"), vectors=[[2, 0], [0, 1], [-1, 0], [0, 0]])
    np.testing.assert_allclose(vocabulary.similarity()[0], [1, 0.5, 0, 0], atol=1e-12)
    recovered = vocabulary.with_similarity(vocabulary.similarity())
    np.testing.assert_allclose(recovered.similarity(), vocabulary.similarity(), atol=1e-12)


def test_a_similarity_that_is_no_kernel_is_refused():
    with pytest.raises(InputError, match="not positive semi-definite"):
        Vocabulary.from_hierarchy(list("abc")).with_similarity([[1, 1, 0], [1, 1, 1], [0, 1, 1]])


def test_tags_that_occur_together_get_alike_vectors():
    labels = Vocabulary.from_hierarchy(list("abcd")).encode(["ab", "ab", "cd", "cd", "a"])
    vectors = cooccurrence_vectors(labels)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    np.testing.assert_allclose(borrow_missing(np.diag([1.0, 0, 1, 1]), labels)[1], [1, 0, 0, 0])


def test_a_cycle_is_spelled_out():
    with pytest.raises(InputError, match=r"cycle: (\w) -> \w -> \w -> \1"):
        Vocabulary.from_hierarchy(list("abc"), ["ab", "bc", "ca"])


def test_paths_that_multiply_are_counted_not_listed():
    layers = [[f"{depth}{side}" for side in "abcd"] for depth in range(30)]
    edges = [pair for below, above in itertools.pairwise(layers) for pair in itertools.product(below, above)]
    with pytest.raises(InputError, match=f"{4**30:,} paths and the limit is 20,000"):
        Vocabulary.from_hierarchy(list(itertools.chain(*layers)), edges)


@pytest.mark.parametrize(
    ("tags", "parents", "message"),
    [
        (range(40), itertools.pairwise(range(40)), "deeper than the limit of 32"),
        (range(10_001), (), "1 to 10,000 tags"),
        ("aba", (), "'a' is in the vocabulary twice"),
        ("ab", ["ac"], "unknown tag 'c'"),
    ],
)
def test_bad_vocabularies_are_refused(tags, parents, message):
    with pytest.raises(InputError, match=message):
        Vocabulary.from_hierarchy(list(map(str, tags)), [tuple(map(str, pair)) for pair in parents])
