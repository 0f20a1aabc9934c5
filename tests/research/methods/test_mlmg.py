import numpy as np
import pytest
from scipy import optimize, sparse

from d2ia_tf.errors import InputError
from d2ia_tf.research.methods.mlmg.graphs import image_graph, normalised_laplacian, tag_graph
from d2ia_tf.research.methods.mlmg.solver import MlmgProblem, check_size, solve_mlmg

EDGES = ((1, 2), (0, 1), (3, 2), (0, 4))
IMAGES, TAGS, TAGGED = 14, 5, 9


def problem_of(a, b, edges=EDGES):
    random = np.random.default_rng(0)
    # Not completed, so that the constraints have work to do.
    labels = random.random((IMAGES, TAGS)) < 0.3
    labels[np.arange(TAGGED), np.arange(TAGGED) % TAGS], labels[TAGGED:] = True, False
    labels = sparse.csr_array(labels)
    images = image_graph(random.normal(size=(IMAGES, 3)), neighbours=4, bandwidth_neighbour=2)
    return MlmgProblem(labels, *map(normalised_laplacian, (images, tag_graph(labels, 2))), edges, a, b)


@pytest.mark.parametrize(
    ("a", "b", "edges"), [(0.1, 0.01, EDGES), (10, 1, EDGES), (1, 3, EDGES), (30, 0, EDGES), (1, 1, ())]
)
def test_the_solution_is_a_general_solvers_and_keeps_parents_above_children(a, b, edges):
    problem = problem_of(a, b, edges)
    targets = np.where(problem.labels.toarray(), 100.0, -1.0)
    targets[TAGGED:] = 0
    targets = targets.ravel()
    form = a * np.kron(problem.image_laplacian.toarray(), np.eye(TAGS))
    form += b * np.kron(np.eye(IMAGES), problem.tag_laplacian.toarray())
    unit = np.eye(TAGS)
    rules = [optimize.LinearConstraint(np.kron(np.eye(IMAGES), unit[p] - unit[c]), 0) for c, p in edges]
    best = optimize.minimize(
        lambda z: (z @ form @ z - 2 * targets @ z, 2 * (form @ z - targets)),
        np.full(IMAGES * TAGS, 0.5),
        method="trust-constr",
        jac=True,
        hess=lambda _: 2 * form,
        bounds=optimize.Bounds(0, 1),
        constraints=rules,
        options={"gtol": 1e-9, "xtol": 1e-12, "barrier_tol": 1e-10, "sparse_jacobian": False},
    )
    assert best.success and best.optimality < 1e-6 and best.constr_violation < 1e-8
    z = solve_mlmg(problem, iterations=5000)
    assert problem.objective(z) == pytest.approx(best.fun, rel=1e-4)
    # The tagged images' term swamps the objective, so the scores themselves are the real test.
    np.testing.assert_allclose(z.ravel(), best.x, atol=5e-3)
    assert z.min() >= 0 and z.max() <= 1
    assert all((z[:, parent] >= z[:, child]).all() for child, parent in edges)


def test_stopping_short_warns_and_still_keeps_the_hierarchy(caplog):
    z = solve_mlmg(problem_of(0.1, 0.01), iterations=1)
    assert "still moved" in caplog.text
    assert all((z[:, parent] >= z[:, child]).all() for child, parent in EDGES)


def test_esp_games_size_is_accepted_and_a_size_that_cannot_fit_is_refused():
    check_size(images=20_770, tags=268, edges=129, features=597, neighbours=20)
    with pytest.raises(InputError, match="200,000 images with 4,500 tags"):
        check_size(images=200_000, tags=4500, edges=0, features=512, neighbours=20)


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="image_smoothing > 0"):
        problem_of(0, 0)
    with pytest.raises(InputError, match="iterations"):
        solve_mlmg(problem_of(1, 1), iterations=0)
