"""The account that `learn` gives of each tag: how well it did on held-out photos, and whether it was kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

TRUSTED, CHECK, UNTESTED, WORD_ONLY = "trusted", "check", "untested", "word only"
LEFT_OUT, NAME = "left out", "name"
_KEPT = {
    TRUSTED: "can be trusted",
    CHECK: "to check by eye",
    UNTESTED: "learned from too few different photos to test",
    WORD_ONLY: "known by the word alone",
}
_DROPPED = {LEFT_OUT: "since the pixels do not predict them", NAME: "since they may be people's names"}
VERDICTS = (*_KEPT, *_DROPPED)
_COLUMNS = ("verdict", "examples", "precision", "recall", "tag")


@dataclass(frozen=True)
class TagAccount:
    """Precision and recall are those of the tags that `d2ia tag` gives by default, on held-out photos."""

    tag: str
    examples: int
    precision: float | None
    recall: float | None
    verdict: str


@dataclass(frozen=True)
class ValidationReport:
    photos: int
    tags: Sequence[TagAccount]

    @classmethod
    def of(cls, photos: int, rows: Sequence[TagAccount]) -> Self:
        return cls(photos, sorted(rows, key=lambda row: (VERDICTS.index(row.verdict), -row.examples)))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(config["photos"], [TagAccount(**row) for row in config["tags"]])

    def named(self, verdict: str) -> list[str]:
        return [row.tag for row in self.tags if row.verdict == verdict]

    def summary(self) -> str:
        counts = [f"{len(tags):,} {meaning}" for name, meaning in _KEPT.items() if (tags := self.named(name))]
        learned = f"Learned from {self.photos:,} photo{'' if self.photos == 1 else 's'}."
        named = {reason: self.named(verdict) for verdict, reason in _DROPPED.items()}
        omitted = [f"Left out, {reason}: {', '.join(tags)}." for reason, tags in named.items() if tags]
        return " ".join([learned, *([f"Tags: {', '.join(counts)}."] if counts else []), *omitted])

    def table(self) -> str:
        """The tags that have examples, and then an empty line. Names come last, as their widths vary."""

        def percent(fraction: float | None) -> str:
            if fraction is None:
                return "-"
            return "<1%" if 0 < fraction < 0.01 else f"{fraction:.0%}"

        rows = [
            (row.verdict, str(row.examples), percent(row.precision), percent(row.recall), row.tag)
            for row in self.tags
            if row.examples
        ]
        lines = ["{:<9} {:>8} {:>9} {:>6}  {}\n".format(*row) for row in [_COLUMNS, *rows]]
        return "".join([*lines, "\n"]) if rows else ""
