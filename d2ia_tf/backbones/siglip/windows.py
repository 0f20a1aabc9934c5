"""The regions of a photo: square windows of its grid of patches."""

import itertools

import numpy as np

_GRID = 14
# A window's side, and where it starts along each axis, on a grid of 14; other grids keep the proportions.
_WINDOWS = {14: (0,), 9: (0, 5), 6: (0, 4, 8), 4: (0, 3, 7, 10), 2: (0, 2, 4, 6, 8, 10, 12)}
REGIONS = sum(len(starts) ** 2 for starts in _WINDOWS.values())
# The head's attention looks for a photo's subject, and so passes over the small things that small windows are
# for. Those weigh their patches evenly.
ATTENDED = np.array([side > 4 for side, starts in _WINDOWS.items() for _ in range(len(starts) ** 2)])


def window_masks(grid: int) -> np.ndarray:
    """Bool [regions, patches]: the whole photo, then from large to small, each size row by row."""
    masks = []
    for side, starts in _WINDOWS.items():
        length = max(1, round(side * grid / _GRID))
        places = [round(start * (grid - length) / max(1, _GRID - side)) for start in starts]
        for top, left in itertools.product(places, places):
            mask = np.zeros((grid, grid), bool)
            mask[top : top + length, left : left + length] = True
            masks.append(mask.ravel())
    return np.stack(masks)
