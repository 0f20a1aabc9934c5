"""How well tags agree with those that several people gave the same image."""

import itertools
from collections.abc import Collection, Iterable, Sequence

import numpy as np

People = tuple[tuple[str, ...], ...]  # of one image: each person's tags
_PLURALS = (("men", "man"), ("children", "child"), ("ies", "y"), ("ves", "f"), ("s", ""), ("es", ""))


class Crowd:
    """All that people said of each image. Scores are plain F1, as fractions, compared in lower case."""

    def __init__(self, said: Sequence[People]) -> None:
        self._said = [[{tag.lower() for tag in person} for person in people] for people in said]
        self._used = {tag for people in self._said for person in people for tag in person}

    def agreement(self, rows: Iterable[int], subsets: Iterable[Iterable[str]]) -> np.ndarray:
        """Per image, the F1 between its one subset and a person's tags, as the mean over its people."""
        pairs = zip(rows, map(self._as_said, subsets), strict=True)
        return np.array([_mean([_f1(tags, person) for person in self._said[row]]) for row, tags in pairs])

    def coverage(self, rows: Iterable[int], unions: Iterable[Iterable[str]]) -> np.ndarray:
        """Per image, the F1 between the union of its subsets and the union of its people's tags."""
        pairs = zip(rows, map(self._as_said, unions), strict=True)
        return np.array([_f1(tags, set().union(*self._said[row])) for row, tags in pairs])

    def own_agreement(self, rows: Iterable[int]) -> float | None:
        """The yardstick: the same F1 between two people, over the images that have two."""
        pairs = (list(itertools.combinations(self._said[row], 2)) for row in rows)
        means = [_mean([_f1(*pair) for pair in its_pairs]) for its_pairs in pairs if its_pairs]
        return _mean(means) if means else None

    def own_union_size(self, rows: Iterable[int]) -> float:
        return _mean([len(set().union(*self._said[row])) for row in rows])

    def _as_said(self, tags: Iterable[str]) -> set[str]:
        return {self._used_form(tag.lower()) for tag in tags}

    def _used_form(self, tag: str) -> str:
        """A tag that no one used for any image counts as its last word, or as that word's singular."""
        last = tag.rpartition(" ")[2]
        singulars = [last.removesuffix(plural) + one for plural, one in _PLURALS if last.endswith(plural)]
        return next((form for form in (tag, last, *singulars) if form in self._used), tag)


def _f1(first: set[str], second: set[str]) -> float:
    return 2 * len(first & second) / max(len(first) + len(second), 1)


def _mean(values: Collection[float]) -> float:
    return sum(values) / max(len(values), 1)
