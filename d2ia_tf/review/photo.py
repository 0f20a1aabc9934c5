"""One photo of a review: what its files say, and what the model proposes."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from d2ia_tf.learning.examples import Example
from d2ia_tf.semantics.names import TagSet, lineage, may_be_same, tag_key

VERDICTS = ("accepted", "rejected", "open")
Spelling = Callable[[str], str]


@dataclass(eq=False, slots=True)
class Photo:
    id: str
    place: int
    example: Example
    stamp: int | None = None  # of the photo and its sidecars, when `example` was read
    scores: dict[str, float] | None = None  # None until the model has seen it
    open: dict[str, float | None] = field(default_factory=dict)  # what awaits a decision, with its score
    state: str = "open"  # or "checked", or "news" for a finished photo with new suggestions
    keyword_fault: str = ""
    picture_fault: str = ""
    turn: threading.Lock = field(default_factory=threading.Lock)

    @property
    def path(self) -> Path:
        return self.example.photo

    def state_now(self) -> str:
        if self.example.finished:
            return "news" if self.open else "checked"
        awaits = self.open or self.scores is None or not (self.example.teaches or self.picture_fault)
        return "open" if awaits else "checked"

    def verdict_on(self, tag: str) -> str:
        decided = {"accepted": self.example.accepted, "rejected": self.example.rejected}
        return next((verdict for verdict, tags in decided.items() if tag in TagSet(tags)), "open")

    def proposals(self, superseded: TagSet) -> dict[str, float | None]:
        """The model's, then those in the sidecar, but for the tags that it has since learned."""
        scores = self.scores or {}
        earlier = TagSet(tag for tag in self.example.suggested if tag not in superseded) - scores
        return {**scores, **dict.fromkeys(earlier)}

    def is_settled(self, tag: str) -> bool:
        had = (upper for keyword in self.example.tags for upper in lineage(keyword))
        return any(may_be_same(tag, other) for other in (*had, *self.example.rejected))

    def chips(self, superseded: TagSet, spelling: Spelling) -> list[dict[str, Any]]:
        """Every tag that can be decided on. Its `key` stays the same when its spelling or verdict changes."""
        chips: dict[str, dict[str, Any]] = {}
        decided = dict.fromkeys((*self.example.accepted, *self.example.rejected))
        proposed = [(tag, spelling(tag), score) for tag, score in self.proposals(superseded).items()]
        offered = TagSet(tag for _, tag, _ in proposed)
        for key, tag, score in [*proposed, *((tag, tag, None) for tag in decided)]:
            if (verdict := self.verdict_on(tag)) != "open" or tag in self.open:
                chip = {"key": tag_key(key), "tag": tag, "score": score, "verdict": verdict}
                chip["typed"] = verdict == "accepted" and tag not in offered
                chips.setdefault(tag_key(tag), chip)
        return list({chip["key"]: chip for chip in chips.values()}.values())
