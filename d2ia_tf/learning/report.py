"""Which tags a learned tagger can be trusted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

TRUSTED, CHECK, UNTESTED, WORD_ONLY, LEFT_OUT = "trusted", "check", "untested", "word only", "left out"
VERDICTS = (TRUSTED, CHECK, UNTESTED, WORD_ONLY, LEFT_OUT)
_COLUMNS = ("verdict", "examples", "precision", "recall", "tag")


@dataclass(frozen=True)
class TagAccount:
    """Precision and recall are those of a score of 0.5 or more, on photos that were held out."""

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
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(config["photos"], [TagAccount(**row) for row in config["tags"]])

    def named(self, verdict: str) -> list[str]:
        return [row.tag for row in self.tags if row.verdict == verdict]

    def summary(self) -> str:
        meanings = {
            TRUSTED: "can be trusted",
            CHECK: "to check by eye",
            UNTESTED: "with too few examples to test",
            WORD_ONLY: "known by the word alone",
        }
        counts = [
            f"{len(tags):,} {meaning}" for name, meaning in meanings.items() if (tags := self.named(name))
        ]
        text = (
            f"Learned from {self.photos:,} photo{'' if self.photos == 1 else 's'}. Tags: {', '.join(counts)}."
        )
        if left_out := self.named(LEFT_OUT):
            text += f" Left out, since the pixels do not predict them: {', '.join(left_out)}."
        return text

    def table(self) -> str:
        """The tags that have examples, and then an empty line. Names come last, as their widths vary."""

        def percent(fraction: float | None) -> str:
            return "-" if fraction is None else f"{fraction:.0%}"

        rows = [
            (row.verdict, str(row.examples), percent(row.precision), percent(row.recall), row.tag)
            for row in self.tags
            if row.examples
        ]
        lines = ["{:<9} {:>8} {:>9} {:>6}  {}\n".format(*row) for row in [_COLUMNS, *rows]]
        return "".join([*lines, "\n"]) if rows else ""
