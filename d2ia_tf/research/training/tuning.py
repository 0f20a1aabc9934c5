"""Choosing a method's settings from a grid, by their F1 on the validation rows."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from d2ia_tf.errors import InputError
from d2ia_tf.research.training.run import Run


def choose_settings(
    run: Run, validation_f1: Callable[..., float], name: str = "choice", /, **grid: Sequence[Any]
) -> dict[str, Any]:
    """Calls `validation_f1(**settings)` for every combination, and records them all in `run.chosen`.

    A resumed run does not repeat a trial, and a grid of one needs none. Each choice has its own `name`.
    """
    if empty := [key for key, values in grid.items() if not values]:
        raise InputError(f"{run.method} needs at least one value of {empty[0]} to try")
    combinations = itertools.product(*(dict.fromkeys(values) for values in grid.values()))
    trials = [dict(zip(grid, values, strict=True)) for values in combinations]

    def scored(index: int) -> float:
        kept = run.remember(f"{name}-{index + 1}", lambda: {"f1": np.array(validation_f1(**trials[index]))})
        return float(kept["f1"])

    scores = [scored(index) for index in range(len(trials))] if len(trials) > 1 else []
    best = trials[int(np.argmax(scores or [0]))]
    run.chosen |= best
    scored_trials = [trial | {"f1": round(f1, 2)} for trial, f1 in zip(trials, scores, strict=False)]
    run.chosen["trials"] = run.chosen.get("trials", []) + scored_trials
    return best
