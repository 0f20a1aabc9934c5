"""Platt scaling: a line that turns logits into calibrated ones."""

import numpy as np
from scipy import optimize
from scipy.special import expit

Bounds = tuple[float | None, float | None]


def platt_scaling(
    logits: np.ndarray,
    truth: np.ndarray,
    *,
    penalty: tuple[float, float] = (2.0, 2.0),
    bounds: tuple[Bounds, Bounds] = ((0.1, 10), (None, None)),
) -> tuple[float, float]:
    """The slope and shift under which `sigmoid(slope * logits + shift)` best predicts `truth`.

    An L2 `penalty` pulls them toward 1 and 0, so a few examples change little. `bounds` limit each.
    """
    logits, identity = np.asarray(logits, float), np.array([1.0, 0.0])

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        fitted, away = line[0] * logits + line[1], line - identity
        errors = expit(fitted) - truth
        value = (np.logaddexp(0, fitted) - truth * fitted).sum() + np.dot(penalty, away**2) / 2
        return value, np.array([errors @ logits, errors.sum()]) + np.multiply(penalty, away)

    slope, shift = optimize.minimize(loss, identity, jac=True, bounds=bounds).x
    return float(slope), float(shift)
