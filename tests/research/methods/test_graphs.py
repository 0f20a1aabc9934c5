import numpy as np
import pytest
from scipy import sparse

from d2ia_tf.research.methods.mlmg import graphs


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e25, 0), (1e-25, 0), (1, 1e3)])
def test_the_image_graph_matches_a_double_loop_at_any_scale(scale, offset, monkeypatch):
    monkeypatch.setattr(graphs, "_CELLS_PER_BLOCK", 7 * 30)
    points = np.random.default_rng(0).normal(size=(30, 4))
    distance = np.array([[np.linalg.norm(a - b) for b in points] for a in points])
    bandwidth = np.sort(distance)[:, 3]
    expected = np.zeros((30, 30))
    for i in range(30):
        for j in np.argsort(distance[i])[1:6]:
            expected[i, j] = expected[j, i] = np.exp(-(distance[i, j] ** 2) / (bandwidth[i] * bandwidth[j]))
    graph = graphs.image_graph(np.float32(points * scale + offset), neighbours=5, bandwidth_neighbour=3)
    np.testing.assert_allclose(graph.toarray(), expected, atol=1e-3)


@pytest.mark.parametrize("count", [1, 2, 12])
def test_copies_of_one_image_are_fully_linked(count):
    graph = graphs.image_graph(np.ones((count, 3), np.float32))
    np.testing.assert_array_equal(graph.toarray(), 1 - np.eye(count))


def test_the_tag_graph_keeps_each_tags_closest_companion():
    labels = sparse.csr_array(np.array([[1, 1, 0, 0], [1, 1, 1, 0], [1, 0, 1, 0], [0, 0, 1, 0]], bool))
    expected = np.zeros((4, 4))
    expected[0, 1], expected[0, 2] = 2 / np.sqrt(6), 2 / 3
    graph = graphs.tag_graph(labels, neighbours=1)
    np.testing.assert_allclose(graph.toarray(), expected + expected.T)
    laplacian = graphs.normalised_laplacian(graph).toarray()
    np.testing.assert_allclose(laplacian, sparse.csgraph.laplacian(expected + expected.T, normed=True))
