"""Making scores read as probabilities."""

import numpy as np
from scipy import optimize


def platt_scaling(logits: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """The slope and shift under which `logits` best predict `truth`. Few examples leave them near 1 and 0."""
    signed = np.where(truth, -1.0, 1.0)

    def loss(line: np.ndarray) -> float:
        return np.logaddexp(0, signed * (line[0] * logits + line[1])).sum() + np.square(line - (1, 0)).sum()

    slope, shift = optimize.minimize(loss, [1.0, 0.0], bounds=[(0.1, 10), (None, None)]).x
    return float(slope), float(shift)
