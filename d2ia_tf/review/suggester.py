"""What the page needs of a model."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

from d2ia_tf.errors import InputError
from d2ia_tf.learning.examples import Example
from d2ia_tf.learning.report import ValidationReport


class Suggester(Protocol):
    """`closest` is called from any thread, and the other methods from one."""

    @property
    def tags(self) -> Sequence[str]: ...

    @property
    def can_go_back(self) -> bool:
        """Whether the model in use was learned in this folder."""

    def suggest(self, photos: Sequence[Path]) -> Iterable[dict[str, float] | InputError]:
        """For each photo, the tags to propose with their scores, best first."""

    def closest(self, photos: Sequence[Path], wanted: str | Path) -> Iterable[tuple[Path, float]]:
        """How like a phrase or a photo each one is. Those that were never embedded are left out."""

    def people_among(self, tags: Sequence[str]) -> Iterable[str]:
        """The keywords that are filed as people's names."""

    def learn(self, examples: Sequence[Example], progress: Callable[[int, int], None]) -> ValidationReport:
        """Changes what is suggested from now on. `progress` gets the photos read, and their total."""

    def go_back(self) -> None:
        """Returns to the model before the last `learn`."""
