"""`mlmg-dpp`: ML-MG's scores as the qualities of the shared sampler. It is transductive."""

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from d2ia_tf.research.methods.mlmg.graphs import image_graph, normalised_laplacian, tag_graph
from d2ia_tf.research.methods.mlmg.solver import MlmgProblem, check_size, solve_mlmg
from d2ia_tf.research.methods.registry import register_method
from d2ia_tf.research.training.qualities import SolvedQualities
from d2ia_tf.research.training.recipe import SamplingRecipe, setting
from d2ia_tf.research.training.run import Run
from d2ia_tf.research.training.tuning import choose_settings


@dataclass(frozen=True)
class MlmgRecipe(SamplingRecipe):
    """Every combination of the tuples is tried. The authors' is 20 neighbours, a = 0.1 and b = 0.01."""

    neighbours: tuple[int, ...] = setting((10, 20), low=1)
    image_smoothings: tuple[float, ...] = setting((0.1,), low=1e-9)  # a
    tag_smoothings: tuple[float, ...] = (0.001, 0.01)  # b
    bandwidth_neighbour: int = setting(7, low=1)
    tag_neighbours: int = setting(10, low=1)
    iterations: int = setting(1000, low=1)
    tolerance: float = 1e-4


def train_mlmg(run: Run) -> np.ndarray:
    recipe: MlmgRecipe = run.recipe
    dataset, vocabulary, rows = run.dataset, run.dataset.vocabulary, run.rows
    most = min(max(recipe.neighbours, default=0), len(dataset))
    check_size(len(dataset), len(vocabulary), len(vocabulary.edges), dataset.feature_count, most)
    # The test images stay out of the trials' graph, so not even their features sway a choice.
    held_out = _Solver(run, np.union1d(run.fit_rows, run.validation_rows), run.fit_rows)
    unsolved = SolvedQualities.of(run, ())

    def validation_f1(neighbours: int, image_smoothing: float, tag_smoothing: float) -> float:
        qualities = held_out.solve(neighbours, image_smoothing, tag_smoothing)
        return run.validation_f1_of(dataclasses.replace(unsolved, qualities=qualities).predict)

    best = choose_settings(
        run,
        validation_f1,
        neighbours=recipe.neighbours,
        image_smoothing=recipe.image_smoothings,
        tag_smoothing=recipe.tag_smoothings,
    )
    return _Solver(run, np.arange(len(dataset)), rows).solve(**best)


class _Solver:
    """ML-MG over the images `rows`, of which only those in `tagged` show their labels."""

    def __init__(self, run: Run, rows: np.ndarray, tagged: np.ndarray) -> None:
        self._dataset, self._recipe, self._rows = run.dataset, run.recipe, rows
        self._labels = sparse.csr_array(run.dataset.labels[rows].multiply(np.isin(rows, tagged)[:, None]))
        self._tag_laplacian = normalised_laplacian(tag_graph(self._labels, run.recipe.tag_neighbours))
        self._image_laplacian = functools.lru_cache(1)(self._make_image_laplacian)

    def solve(self, neighbours: int, image_smoothing: float, tag_smoothing: float) -> np.ndarray:
        """Qualities [all images, tags], which are 0 outside `rows`."""
        laplacians = self._image_laplacian(neighbours), self._tag_laplacian
        edges = self._dataset.vocabulary.edges
        problem = MlmgProblem(self._labels, *laplacians, edges, image_smoothing, tag_smoothing)
        qualities = np.zeros(self._dataset.labels.shape, np.float32)
        qualities[self._rows] = solve_mlmg(problem, self._recipe.iterations, self._recipe.tolerance)
        return qualities

    def _make_image_laplacian(self, neighbours: int) -> sparse.csr_array:
        features = self._dataset.read(self._rows)
        return normalised_laplacian(image_graph(features, neighbours, self._recipe.bandwidth_neighbour))


register_method("mlmg-dpp", train_mlmg, MlmgRecipe(), transductive=True)
