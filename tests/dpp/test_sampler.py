import itertools
import json
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from d2ia_tf import InputError, Vocabulary, sample_subsets
from d2ia_tf.dpp.randomness import streams, uniforms
from d2ia_tf.dpp.sampler import Sampler
from d2ia_tf.semantics.metrics import has_conflict, union_of
from tests import plain

TAGS = list("abcdefgh")
VECTORS = np.random.default_rng(0).normal(size=(8, 12))
FLAT = Vocabulary.from_hierarchy(TAGS, vectors=VECTORS)
NESTED = Vocabulary.from_hierarchy(TAGS, [("b", "a"), ("e", "a"), ("f", "d")], [("c", "g")], VECTORS)
# None fuses the draws alone, False is the plain graph, and True compiles all of it.
MODES = [None, False, True]


def counts_of(vocabulary, log_quality, k, images=4096, **options):
    qualities = np.tile(log_quality, (images, 1))
    return plain.subset_counts(sample_subsets(vocabulary, qualities, k, **options))


def exact_law(vocabulary, log_quality, k):
    return plain.sampler_law(log_quality, vocabulary.similarity(), vocabulary.conflicts.toarray(), k)


@pytest.mark.parametrize("name", ["espgame", "iaprtc12"])
def test_counts_match_the_authors_code(released, shared, name):
    vocabulary = released[name].vocabulary
    for case in json.loads((shared / "reference" / f"{name}_sampler_counts.json").read_text()):
        log_quality = np.full((2000, len(vocabulary)), -np.inf)
        for tag, quality in case["quality"].items():
            log_quality[:, vocabulary.tags.index(tag)] = np.log(quality)
        draws = sample_subsets(vocabulary, log_quality, case["k"], len(case["quality"]))
        subsets = {
            ";".join(sorted(vocabulary.tags[tag] for tag in subset)): count
            for subset, count in plain.subset_counts(draws).items()
        }
        first = Counter(vocabulary.tags[tag] for tag in draws[..., 0].ravel())
        assert plain.same_distribution(subsets, case["subset_counts"]) > 1e-3
        assert plain.same_distribution(first, case["first_tag_counts"]) > 1e-3


@pytest.mark.parametrize("jit_compile", MODES)
def test_without_conflicts_it_is_the_k_dpp_and_a_wrong_sampler_is_caught(jit_compile):
    log_quality = np.random.default_rng(1).normal(size=8)
    kernel = np.exp(log_quality / 2)[:, None] * FLAT.similarity() * np.exp(log_quality / 2)
    minors = {frozenset(s): np.linalg.det(kernel[np.ix_(s, s)]) for s in itertools.combinations(range(8), 5)}
    law = {subset: minor / sum(minors.values()) for subset, minor in minors.items()}
    assert plain.goodness_of_fit(counts_of(FLAT, log_quality, 5, jit_compile=jit_compile), law) > 1e-3
    assert plain.goodness_of_fit(counts_of(FLAT, 0.9 * log_quality, 5, jit_compile=jit_compile), law) < 1e-6


@pytest.mark.parametrize(
    "log_quality",
    [
        np.linspace(0, np.log(1e-6), 8),
        np.linspace(0, np.log(1e-12), 8),
        np.linspace(np.log(1e4), np.log(1e-30), 8),
        np.log([1, 1, 1e-15, 1e-15, 1e-15, 1e-30, 1e-30, 1e-30]) + np.log(1e70),
        np.log([1, 1e-10, 1e-20, 1e-30, 1e-40, 1e-50, 5e-51, 2e-51]),
    ],
)
def test_the_law_holds_for_widely_spread_qualities(log_quality):
    law = exact_law(NESTED, log_quality, 5)
    for jit_compile in MODES:
        counts = counts_of(NESTED, log_quality, 5, jit_compile=jit_compile)
        assert plain.goodness_of_fit(counts, law) > 1e-4


@pytest.mark.parametrize(("k", "size"), [(1, 1), (2, 5), (3, 9)])
def test_the_law_holds_for_other_sizes(k, size):
    tags = [str(index) for index in range(size)]
    vectors = np.random.default_rng(2).normal(size=(size, 20))
    vocabulary = Vocabulary.from_hierarchy(tags, [(tag, "0") for tag in tags[1::3]], vectors=vectors)
    log_quality = np.linspace(0, -2, size)
    counts = counts_of(vocabulary, log_quality, k, candidates=size, jit_compile=False)
    law = exact_law(vocabulary, log_quality, k)
    assert set(counts) == set(law) if size == 1 else plain.goodness_of_fit(counts, law) > 1e-3


def test_a_kernel_of_low_rank_gives_shorter_subsets():
    in_a_plane = Vocabulary.from_hierarchy(TAGS, vectors=VECTORS[:, :2])
    assert {len(subset) for subset in counts_of(in_a_plane, np.zeros(8), 5, 256)} == {3}
    twins = Vocabulary.from_hierarchy(TAGS, vectors=VECTORS[[0, 0, 1, 1, 2, 2, 3, 3]])
    assert all(sorted(tag // 2 for tag in s) == [0, 1, 2, 3] for s in counts_of(twins, np.zeros(8), 5, 256))


def test_a_quality_of_zero_is_never_drawn():
    assert set(counts_of(FLAT, [0, 0, *[-np.inf] * 6], 5, 256)) == {frozenset({0, 1})}
    assert set(counts_of(FLAT, [-np.inf] * 8, 5, 256)) == {frozenset()}


def test_a_tag_like_no_other_adds_no_tag_by_rounding():
    vectors = VECTORS * (np.arange(8) != 1)[:, None]
    vocabulary = Vocabulary.from_hierarchy(TAGS, [(tag, "a") for tag in "cdefgh"], vectors=vectors)
    log_quality = np.array([2.0, -1, 0, 0, 0, 0, 0, 0])
    counts = counts_of(vocabulary, log_quality, 5)
    assert counts[frozenset({0})] > 100
    assert plain.goodness_of_fit(counts, exact_law(vocabulary, log_quality, 5)) > 1e-3


@given(plain.vocabularies(), st.sampled_from([0.1, 3, 30, 300]), st.integers(0, 2**40))
def test_no_conflict_and_no_repeat(vocabulary, spread, seed):
    generator = np.random.default_rng(seed)
    log_quality = np.where(generator.random((16, 12)) < 0.2, -np.inf, generator.normal(0, spread, (16, 12)))
    best, tags = tf.math.top_k(log_quality.astype(np.float32), 8)
    places = Sampler.of(vocabulary).sample_places(best, tags, streams(seed, tf.range(16)), 5, 10).numpy()
    draws = np.where(places < 0, -1, np.take_along_axis(tags.numpy()[:, None], places, 2)).reshape(-1, 5)
    subsets = union_of(draws, 12)
    assert not has_conflict(vocabulary, subsets).any()
    assert (np.diff(subsets.indptr) == (draws >= 0).sum(axis=1)).all()
    assert (draws[:, 0] >= 0).all() and (np.diff((draws < 0).astype(int)) >= 0).all()
    assert np.isfinite(np.repeat(log_quality, 10, axis=0)[subsets.toarray()]).all()


def test_draws_depend_on_the_seed_and_the_key_alone():
    log_quality = np.random.default_rng(3).normal(size=(700, 8))
    everything = sample_subsets(NESTED, log_quality, seed=7)
    rows = np.array([699, 3, 256])
    assert (sample_subsets(NESTED, log_quality[rows], seed=7, keys=rows) == everything[rows]).all()
    assert (sample_subsets(NESTED, log_quality, seed=8) != everything).mean() > 0.5
    assert (sample_subsets(NESTED, log_quality, seed=7, jit_compile=False) == everything).mean() > 0.999
    assert sample_subsets(NESTED, log_quality[:0]).shape == (0, 10, 5)
    assert Sampler.of(NESTED).entry_point(5, 8, 10).experimental_get_tracing_count() == 1


def test_it_runs_inside_a_users_function():
    log_quality = np.random.default_rng(4).normal(size=(9, 8)).astype(np.float32)
    inside = tf.function(lambda values, seed: sample_subsets(NESTED, values, seed=seed))
    assert (inside(log_quality, tf.constant(2)).numpy() == sample_subsets(NESTED, log_quality, seed=2)).all()


def test_neighbouring_streams_are_uniform_and_unrelated():
    numbers = uniforms(streams(0, tf.range(20_000)), 6).numpy()
    rows = np.vstack([numbers, np.roll(numbers, 1, axis=1), uniforms(streams(1, tf.range(20_000)), 6)])
    assert np.abs(np.corrcoef(rows) - np.eye(18)).max() < 0.03
    assert (
        plain.goodness_of_fit(Counter((numbers.ravel() * 50).astype(int)), dict.fromkeys(range(50), 0.02))
        > 1e-3
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be a whole number from 1 to 8"),
        ({"k": 9}, "the size of the vocabulary"),
        ({"candidates": 2}, "candidates must be"),
        ({"draws": 0}, "draws must be"),
        ({"keys": [0.5]}, "keys must be 1 integers"),
        ({"log_quality": np.zeros((1, 7))}, r"must be \[images, 8\]"),
        ({"log_quality": np.full((1, 8), np.nan)}, r"log_quality\[0, 0\] is nan"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        sample_subsets(FLAT, **{"log_quality": np.zeros((1, 8))} | options)
