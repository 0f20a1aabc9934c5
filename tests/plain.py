"""Plain, slow versions of the method, written from its description, to test the fast ones against."""

import itertools
from collections import Counter, defaultdict

import mpmath
import numpy as np
from hypothesis import strategies as st
from scipy import stats

from d2ia_tf import Vocabulary


def sampler_law(log_quality, similarity, conflicts, k):
    """The exact chance of each subset, by enumeration in 80 digits."""
    with mpmath.workdps(80):
        size = len(log_quality)
        root = mpmath.diag([mpmath.exp(mpmath.mpf(float(value)) / 2) for value in log_quality])
        values, vectors = mpmath.eigsy(root * mpmath.matrix(similarity.tolist()) * root)
        law = defaultdict(float)

        def draw(kernel, drawn, chance):
            allowed = [i for i in range(size) if kernel[i, i] > 1e-60 and not conflicts[i, drawn].any()]
            if len(drawn) == k or not allowed:
                law[frozenset(drawn)] += float(chance)
                return
            total = sum(kernel[i, i] for i in allowed)
            for i in allowed:
                if (share := chance * kernel[i, i] / total) > 1e-9:
                    last = len(drawn) == k - 1
                    rest = kernel if last else kernel - np.outer(kernel[i], kernel[i]) / kernel[i, i]
                    draw(rest, [*drawn, i], share)

        choices = list(itertools.combinations(range(size), k))
        masses = [mpmath.fprod(values[i] for i in choice) for choice in choices]
        vectors = np.array(vectors.tolist())
        for choice, mass in zip(choices, masses, strict=True):
            draw(vectors[:, choice] @ vectors[:, choice].T, [], mass / sum(masses))
    return law


def subset_counts(draws):
    rows, counts = np.unique(np.sort(draws.reshape(-1, draws.shape[-1])), axis=0, return_counts=True)
    return Counter({frozenset(row[row >= 0].tolist()): n for row, n in zip(rows, counts, strict=True)})


def goodness_of_fit(counts, law):
    """The chi-square p-value on counts, with the rare outcomes pooled."""
    total = sum(counts.values())
    common = [outcome for outcome, chance in law.items() if chance * total >= 10]
    observed = [counts[outcome] for outcome in common]
    expected = [law[outcome] * total for outcome in common]
    if total - sum(expected) >= 5:
        observed, expected = [*observed, total - sum(observed)], [*expected, total - sum(expected)]
    elif total - sum(observed) > 20:
        return 0.0
    return stats.chisquare(observed, expected, sum_check=False).pvalue


def same_distribution(first, second):
    """The two-sample chi-square p-value, with the rare outcomes pooled."""
    table = np.array([[counts.get(key, 0) for key in {**first, **second}] for counts in (first, second)])
    rare = table.sum(axis=0) < 20
    table = np.column_stack([table[:, ~rare], table[:, rare].sum(axis=1)])
    return stats.chi2_contingency(table[:, table.any(axis=0)]).pvalue


@st.composite
def vocabularies(draw, size=12):
    """Random hierarchies with several parents, synonyms and tags outside them."""
    tags = [f"t{index}" for index in range(size)]
    nodes = [tags[start : start + 2] for start in range(0, 6, 2)] + [[tag] for tag in tags[6:]]
    nodes = draw(st.permutations(nodes))
    pairs = draw(st.lists(st.sampled_from(list(itertools.combinations(nodes, 2))), max_size=14))
    vectors = np.random.default_rng(draw(st.integers(0, 99))).normal(size=(size, draw(st.integers(1, 9))))
    synonyms = [tuple(node) for node in nodes if len(node) == 2]
    return Vocabulary.from_hierarchy(tags, [(a[0], b[-1]) for a, b in pairs], synonyms, vectors)
