"""What a user asks of a tagger, and the record that answers it."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from d2ia_tf.dpp.sampler import check_count
from d2ia_tf.errors import InputError
from d2ia_tf.limits import MAX_SUBSETS


class Record(TypedDict):
    image: str | int
    subsets: list[list[str]]
    ensemble: list[str]
    scores: dict[str, float]


@dataclass(frozen=True)
class Request:
    k: int
    subsets: int
    seed: int
    diversity: float | None
    min_score: float
    decision: str | None

    def __post_init__(self) -> None:
        check_count("subsets", self.subsets, 1, MAX_SUBSETS)
        check_count("seed", self.seed, 0, 2**63 - 1)
        if not 0 <= self.min_score <= 1:
            raise InputError(f"the lowest score must be from 0 to 1; got {self.min_score}")

    def record(
        self, image: str | int, found: Iterable[Any], scores: np.ndarray, names: Sequence[str]
    ) -> Record:
        """Keeps the first of the `found` subsets of tag indices that differ, once low scores are left out."""

        def best_first(tags: Iterable[int]) -> tuple[int, ...]:
            shown = {int(tag) for tag in tags if tag >= 0 and scores[tag] >= self.min_score}
            return tuple(sorted(shown, key=lambda tag: (-scores[tag], tag)))

        subsets = [subset for subset in dict.fromkeys(map(best_first, found)) if subset][: self.subsets]
        ensemble = best_first(itertools.chain(*subsets))
        return Record(
            image=image,
            subsets=[[names[tag] for tag in subset] for subset in subsets],
            ensemble=[names[tag] for tag in ensemble],
            scores={names[tag]: round(float(scores[tag]), 4) for tag in ensemble},
        )
