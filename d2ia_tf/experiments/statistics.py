"""Bootstrap intervals, and the calibration of scores."""

import numpy as np
from scipy import optimize, stats

_RESAMPLES = 2000


def mean_interval(per_image: np.ndarray) -> list[float]:
    """The 95% percentile interval of the mean. Given differences per image, it is the paired bootstrap."""
    if np.ptp(per_image) == 0:
        return [float(per_image[0])] * 2
    result = stats.bootstrap(
        (per_image,),
        np.mean,
        n_resamples=_RESAMPLES,
        batch=max(1, 2**22 // len(per_image)),
        method="percentile",
        rng=np.random.default_rng(0),
    )
    return [float(bound) for bound in result.confidence_interval]


def platt_scaling(logits: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """The slope and shift under which `logits` best predict `truth`. Few examples leave them near 1 and 0."""
    signed = np.where(truth, -1.0, 1.0)

    def loss(line: np.ndarray) -> float:
        return np.logaddexp(0, signed * (line[0] * logits + line[1])).sum() + np.square(line - (1, 0)).sum()

    slope, shift = optimize.minimize(loss, [1.0, 0.0], bounds=[(0.1, 10), (None, None)]).x
    return float(slope), float(shift)
