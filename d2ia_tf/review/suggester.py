"""What the page needs of a model. Nothing here imports TensorFlow, so the page opens before it has loaded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from d2ia_tf.errors import InputError
from d2ia_tf.learning.examples import Example
from d2ia_tf.learning.report import ValidationReport


@dataclass(frozen=True)
class Suggestions:
    scores: dict[str, float]  # the tags to propose, best first
    embedding: np.ndarray | None  # of unit length; None for a model that cannot compare it with a phrase


class Suggester(Protocol):
    """`embed` is called from any thread, and the others from one."""

    @property
    def tags(self) -> Sequence[str]: ...

    def suggest(self, photos: Sequence[Path]) -> Iterator[Suggestions | InputError]:
        """One result for each photo."""

    def learn(self, examples: Sequence[Example], progress: Callable[[int, int], None]) -> ValidationReport:
        """Changes what is suggested from now on. `progress` gets the photos read, and their total."""

    def embed(self, phrase: str) -> np.ndarray: ...
