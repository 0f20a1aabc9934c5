"""The subject study of the D²IA-GAN paper's section 5.3: which images to show, and on which side."""

import dataclasses
import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.data.readers.spreadsheet import read_text
from d2ia_tf.errors import InputError, check_format, reading
from d2ia_tf.files import PathLike, write_text
from d2ia_tf.semantics.metrics import semantic_scores
from d2ia_tf.semantics.names import TagSet

FORMAT = 1
SUBSETS_PER_SET = 3
MIN_F1 = 0.2  # below it a set is irrelevant, and raters would guess
MIN_GAP = 0.15  # below it the sets are too alike, and raters would guess
SIDES = ("left", "right")
_KIND = "d2ia study"

Subsets = list[list[str]]


@dataclass(frozen=True)
class Question:
    """One image. `sets` and `f1` are in the order of the study's models."""

    image: str
    sets: list[Subsets]
    f1: list[float]
    left: int  # the model whose set is shown on the left

    def model_on(self, side: str) -> int:
        return self.left if side == "left" else 1 - self.left

    def shown_on(self, side: str) -> list[str]:
        """The sorted union. The subsets' order, lengths and repeats would each give a model away."""
        union = {tag for subset in self.sets[self.model_on(side)] for tag in subset}
        return sorted(union, key=lambda tag: (tag.casefold(), tag))

    @property
    def f1_winner(self) -> int:
        return int(self.f1[1] > self.f1[0])


@dataclass(frozen=True)
class Study:
    """The questions with their key, which raters must not see."""

    dataset: str
    checksum: str
    synthetic: bool
    models: list[str]
    k: int
    seed: int
    images: int  # before the filter
    passed: int  # after it; more than the questions where those are a sample
    questions: list[Question]

    @cached_property
    def id(self) -> str:
        """Changes with any question or side, so that answers fit only the study that they were given in."""
        content = json.dumps(dataclasses.asdict(self), sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def save(self, path: PathLike, photos: Collection[PathLike] = ()) -> None:
        """The file is no more readable than the `photos`, whose tags it holds."""
        stored = {"kind": _KIND, "format": FORMAT, "id": self.id, "study": dataclasses.asdict(self)}
        write_text(path, json.dumps(stored) + "\n", photos)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        with reading(path, "a d2ia study"):
            stored = json.loads(read_text(path))
            if not isinstance(stored, dict) or stored.get("kind") != _KIND:
                raise InputError(f"{path}: is not a d2ia study")
            check_format(path, stored["format"], FORMAT)
            questions = [Question(**question) for question in stored["study"]["questions"]]
            study = cls(**stored["study"] | {"questions": questions})
            if study.id != stored["id"]:
                raise InputError(f"{path}: was changed after it was made, so answers no longer fit it")
        return study


def worth_asking(f1: np.ndarray) -> np.ndarray:
    """The paper's filter, on the two ensembles' F1 as fractions [images, 2]."""
    # Rounded, or 0.4 - 0.25 would count as more than 0.15.
    lower, gap = np.round([f1.min(axis=1), np.ptp(f1, axis=1)], 9)
    return (lower > MIN_F1) & (gap > MIN_GAP)


def _of_one_size(pair: Sequence[Subsets]) -> list[Subsets]:
    unions = [list(dict.fromkeys(tag for subset in its for tag in subset)) for its in pair]
    kept = [union[: min(map(len, unions))] for union in unions]
    cut = (
        [[tag for tag in subset if tag in tags] for subset in its]
        for its, tags in zip(pair, kept, strict=True)
    )
    return [list(filter(None, its)) for its in cut]


def design_study(
    dataset: Dataset,
    rows: np.ndarray,
    models: Sequence[str],
    sets: Sequence[Sequence[Subsets]],
    seed: int = 0,
    k: int = 3,
    limit: int | None = None,
    whole_sets: bool = False,
) -> Study:
    """`sets` holds both models' subsets for each of the `rows`, best first and with the best tag first.

    Unless `whole_sets`, the larger of an image's two unions is cut to the size of the other, since a length
    gives its tagger away. A tag that the data set lacks is shown, and does not count in F1.
    """
    if limit is not None and limit < 1:
        raise InputError(f"the limit on a study's images must be at least 1, not {limit}")
    vocabulary, truth = dataset.vocabulary, dataset.labels[rows]
    pairs = [pair if whole_sets else _of_one_size(pair) for pair in zip(*sets, strict=True)]
    known = TagSet(vocabulary.tags)
    unions = ([{tag for subset in pair[model] for tag in subset} for pair in pairs] for model in (0, 1))
    ensembles = [vocabulary.encode([known & union for union in its]) for its in unions]
    f1 = np.column_stack([semantic_scores(vocabulary, ensemble, truth).f1 for ensemble in ensembles])
    passed = np.flatnonzero(worth_asking(f1))
    # RandomState, because NumPy promises its stream for good, and a study is remade from its seed.
    generator = np.random.RandomState(seed)
    shown = generator.permutation(passed)[:limit]
    # Each model is on the left equally often, so that a rater's liking for one side favours neither.
    lefts = generator.permutation((np.arange(len(shown)) + generator.randint(2)) % 2)

    questions = [
        Question(
            image=dataset.images[rows[place]],
            sets=[[sorted(subset) for subset in its] for its in pairs[place]],
            f1=f1[place].round(6).tolist(),
            left=int(left),
        )
        for place, left in zip(shown, lefts, strict=True)
    ]
    return Study(
        dataset=dataset.title,
        checksum=dataset.checksum,
        synthetic=dataset.synthetic,
        models=list(models),
        k=k,
        seed=seed,
        images=len(rows),
        passed=len(passed),
        questions=questions,
    )
