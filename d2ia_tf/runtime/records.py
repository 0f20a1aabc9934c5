"""What a user asks of a tagger, and the record that answers it."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, TypedDict

import numpy as np

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.tower import PRECISIONS
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.limits import MAX_SUBSETS, check_count

_BATCH, _BATCH_OF_REGIONS = 64, 4


class Record(TypedDict):
    image: str | int
    subsets: list[list[str]]
    ensemble: list[str]
    scores: dict[str, float]


@dataclass(frozen=True)
class TaggerSpec:
    """All of a tagger but its graph."""

    tags: Sequence[str]
    ancestors: Sequence[Sequence[int]]
    feature_count: int
    feature_source: FeatureSource | None
    about: dict[str, Any]

    @property
    def batch(self) -> int:
        """Every batch is padded to this, so that rounding cannot make a result depend on its neighbours."""
        return _BATCH_OF_REGIONS if self.feature_source and self.feature_source.regions > 1 else _BATCH

    def check_width(self, feature_count: int, subject: str) -> None:
        if feature_count != self.feature_count:
            raise InputError(f"{subject} {feature_count} columns, and the model takes {self.feature_count}")


@dataclass(frozen=True)
class Request:
    """The options of `Tagger.tag`, `Tagger.stream` and `d2ia tag`, with their defaults."""

    k: int = 3  # the most tags in a subset
    subsets: int = 3  # the most subsets for an image
    seed: int = 0
    diversity: float | None = None  # by default the model's own
    min_score: float = 0.0
    decision: str | None = None  # a ranker's rule, which gives one set of any size instead
    backbone: PathLike | None = None  # another name or folder for the backbone's weights
    all_scores: bool = False  # every tag's score, not only those of the subsets
    exclude: Iterable[str] | PathLike | None = None  # tags or branches; or a file of them, or "a,b,c"
    untagged: bool = False  # only the photos that have no keywords
    new: bool = False  # only the photos that have no sidecar of ours
    skip: str | Iterable[str] = ()  # patterns of the folders to leave out
    precision: str = "auto"  # of the image tower

    def __post_init__(self) -> None:
        check_count("subsets", self.subsets, 1, MAX_SUBSETS)
        check_count("seed", self.seed, 0, 2**63 - 1)
        if not 0 <= self.min_score <= 1:
            raise InputError(f"the lowest score must be from 0 to 1; got {self.min_score}")
        if self.precision not in PRECISIONS:
            raise InputError(f"the precision must be one of {', '.join(PRECISIONS)}; got {self.precision!r}")

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Takes the `values` that are named after an option, such as the flags. None means the default."""
        names = (field.name for field in fields(cls))
        return cls(**{name: values[name] for name in names if values.get(name) is not None})

    @property
    def graph_settings(self) -> tuple[Any, ...]:
        """The options that shape a tagger's graph. The others are its inputs, or act around it."""
        return self.k, self.subsets, self.diversity, self.decision

    def record(
        self,
        image: str | int,
        subsets: np.ndarray,
        scores: np.ndarray,
        banned: np.ndarray,
        names: Sequence[str],
    ) -> Record:
        """Names one image's `subsets` and `scores`, as the answer graph gave them."""
        shown = [[tag for tag in subset if tag >= 0] for subset in subsets.tolist() if subset[0] >= 0]
        ensemble = sorted(set(itertools.chain(*shown)), key=lambda tag: (-scores[tag], tag))
        listed = {names[tag]: round(float(scores[tag]), 4) for tag in ensemble}
        if self.all_scores:
            # To four digits, not four places, or most of them would tie at 0.
            order = np.argsort(-scores, kind="stable")
            listed = {names[tag]: float(f"{scores[tag]:.4g}") for tag in order[~banned[order]]} | listed
        return Record(
            image=image,
            subsets=[[names[tag] for tag in subset] for subset in shown],
            ensemble=[names[tag] for tag in ensemble],
            scores=listed,
        )
