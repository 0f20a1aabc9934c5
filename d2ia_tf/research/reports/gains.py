"""Paired gains and their intervals, as the reports spell them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from d2ia_tf.research.experiments.statistics import FEWEST_IMAGES
from d2ia_tf.research.reports.paper import Results


def has_intervals(results: Results) -> bool:
    """Stored results may hold intervals from too few images, which are not shown."""
    return results["dataset"]["test_images"] >= FEWEST_IMAGES


def too_few_note(results: Results) -> str:
    return f"With fewer than {FEWEST_IMAGES} {results['split']} images, no intervals are given."


def signed(number: float, digits: int = 1) -> str:
    return f"{number:+.{digits}f}" if round(number, digits) else f"{0:.{digits}f}"


@dataclass(frozen=True)
class Gain:
    difference: float
    interval: Sequence[float] | None
    digits: int = 1

    @classmethod
    def of(cls, results: Results, stored: Mapping[str, Any], digits: int = 1) -> Self:
        return cls(stored["difference"], stored["interval"] if has_intervals(results) else None, digits)

    @property
    def is_clear(self) -> bool:
        return self.interval is not None and (self.interval[0] > 0 or self.interval[1] < 0)

    @property
    def starred(self) -> str:
        return "*" * self.is_clear + self._spelled(self.difference)

    @property
    def span(self) -> str | None:
        return None if self.interval is None else " to ".join(map(self._spelled, self.interval))

    @property
    def with_span(self) -> str:
        return f"{self._spelled(self.difference)} ({self.span})"

    def _spelled(self, number: float) -> str:
        # What is clear of zero must not read as zero.
        is_lost = self.is_clear and not round(number, self.digits)
        return f"{number:+.1g}" if is_lost else signed(number, self.digits)
