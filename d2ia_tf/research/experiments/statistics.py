"""Bootstrap intervals."""

from typing import Any

import numpy as np
from scipy import stats

FEWEST_IMAGES = 30  # from fewer, a bootstrap interval is far too narrow
_RESAMPLES = 2000


def mean_interval(per_image: np.ndarray) -> list[float] | None:
    """The 95% percentile interval of the mean. Given differences per image, it is the paired bootstrap."""
    if len(per_image) < FEWEST_IMAGES:
        return None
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


def paired_gain(ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    """From two scores per image."""
    gains = ours - theirs
    return {"difference": float(gains.mean()), "interval": mean_interval(gains)}
