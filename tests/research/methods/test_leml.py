from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError
from d2ia_tf.research.methods.leml.solver import LemlProblem, solve_leml
from d2ia_tf.semantics.vocabulary import Vocabulary


def data(images=60, width=7):
    random = np.random.default_rng(0)
    features = (random.normal(size=(images, width)) * np.geomspace(0.3, 3, width) + 2).astype(np.float32)
    labels = (features - 2) @ random.normal(size=(width, 5)) + random.normal(size=(images, 5)) > 1
    return Dataset.from_arrays(Vocabulary.from_hierarchy("abcde"), features, labels)


def solved(dataset, **settings):
    solution = solve_leml(LemlProblem.of(dataset, np.arange(len(dataset))), **settings)
    return solution, dataset.features @ solution.kernel + solution.bias


@pytest.mark.parametrize(("rank", "ridge"), [(1, 0), (2, 0.01), (5, 0.1)])
def test_the_objective_falls_at_every_step(rank, ridge):
    solution, _ = solved(data(), rank=rank, ridge=ridge)
    assert len(solution.objectives) > 4
    assert (np.diff(solution.objectives) < 0).all()


@pytest.mark.parametrize(("images", "width"), [(60, 7), (60, 3), (4, 7), (5000, 7), (1, 2)])
def test_full_rank_without_a_ridge_is_least_squares(images, width):
    dataset = data(images, width)
    solution, scores = solved(dataset, rank=99, ridge=0)
    design, labels = np.c_[dataset.features, np.ones(images)], dataset.labels.toarray()
    best = design @ np.linalg.lstsq(design, labels)[0]
    np.testing.assert_allclose(scores, best, atol=1e-8)
    assert solution.objectives[-1] == pytest.approx(np.square(labels - best).sum() / images, abs=1e-9)


def test_low_rank_with_a_ridge_reaches_a_general_solvers_optimum():
    dataset = data()
    x, y = (table - table.mean(axis=0) for table in (np.float64(dataset.features), dataset.labels.toarray()))
    x /= np.sqrt(x.var(axis=0).mean())

    def objective(flat):
        w, h = flat[:14].reshape(7, 2), flat[14:].reshape(5, 2)
        return np.square(y - x @ w @ h.T).sum() / len(x) + 0.05 * flat @ flat

    best = optimize.minimize(objective, np.random.default_rng(0).normal(size=24)).fun
    solution, _ = solved(dataset, rank=2, ridge=0.05)
    assert solution.objectives[-1] == pytest.approx(best, rel=1e-5)
    assert np.linalg.matrix_rank(solution.kernel) == 2


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_features_scale_changes_nothing(scale):
    dataset = data()
    scaled = replace(dataset, features=dataset.features * np.float32(scale))
    expected = solved(dataset, rank=3, ridge=0.1)[1]
    np.testing.assert_allclose(solved(scaled, rank=3, ridge=0.1)[1], expected, atol=1e-5)


@pytest.mark.parametrize("settings", [{"rank": 0, "ridge": 0}, {"rank": 1, "ridge": -1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match="LEML needs"):
        solved(data(), **settings)
