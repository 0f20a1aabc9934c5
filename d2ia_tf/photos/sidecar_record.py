"""What we note in a sidecar, in a namespace that photo managers keep but do not show."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

from d2ia_tf.errors import check_format, reading
from d2ia_tf.photos.keyword_lists import ACDSEE, FLAT, in_branch, suggestions_among
from d2ia_tf.photos.metadata import OUR_NAMESPACE, OUR_PREFIX, Properties
from d2ia_tf.photos.xmp import Field, Packet
from d2ia_tf.semantics.names import TagSet, leaf_of, tag_key

FORMAT = 3
OURS, THEIRS = "ours", "theirs"
WHOLE_FILE = "sidecar"
_NUMBERS = ("decided_at", "finished", "format")


class Trace(NamedTuple):
    """When a keyword entered and left the lists, by the number of our write. 0 is never, or not known."""

    tag: str
    origin: str = THEIRS  # who last added or removed it: `OURS`, `THEIRS`, or lists' names joined by +
    first: int = 0
    added: int = 0
    removed: int = 0


@dataclass(frozen=True)
class SidecarRecord:
    """How things stood at our last write. What differs now, another program changed."""

    lists: TagSet = field(default_factory=TagSet)  # the names of the keyword lists that we filled
    written: TagSet = field(default_factory=TagSet)  # the keywords that those then held
    inherited: TagSet = field(default_factory=TagSet)  # the keywords of the photo itself, and of `photo.xmp`
    inherited_from: TagSet = field(default_factory=TagSet)  # which of those two had keyword lists
    offered: TagSet = field(default_factory=TagSet)  # the suggestions, shown or not
    accepted: TagSet = field(default_factory=TagSet)
    rejected: TagSet = field(default_factory=TagSet)
    copied_orientation: TagSet = field(default_factory=TagSet)  # where the sidecar took it from the photo
    flat: TagSet = field(default_factory=TagSet)  # the suggestions' names that we put in the flat list
    unsure: TagSet = field(default_factory=TagSet)  # names from a flat export, which may be suggestions
    made: TagSet = field(default_factory=TagSet)  # the lists, or `WHOLE_FILE`, that were not there before us
    lacking: dict[str, TagSet] = field(default_factory=dict)  # what each list, by name, lacked of `written`
    traces: dict[str, Trace] = field(default_factory=dict)  # by the tag's key
    decided_at: int = 0  # in seconds since 1970, if the last write that changed a list was a decision
    finished: int = 0  # 1 once a review has left no suggestion undecided
    format: int = FORMAT

    @classmethod
    def read(cls, properties: Properties, source: object = "a sidecar") -> Self:
        def items(name: str) -> list[str]:
            return properties.get(_field(name).key, [])

        with reading(source, "a record of d2ia's"):
            numbers: dict[str, Any] = {name: int(*items(name)) for name in _NUMBERS}
            check_format(source, numbers["format"], FORMAT)
            pairs = [item.split(" ", 1) for item in items("lacking")]
            lacking = {name: TagSet(tag for its, tag in pairs if its == name) for name, _ in pairs}
            rows = (item.split(" ", 4) for item in items("traces"))
            traces = {tag_key(tag): Trace(tag, origin, *map(int, when)) for origin, *when, tag in rows}
        sets: dict[str, Any] = {
            part.name: TagSet(items(part.name)) for part in fields(cls) if part.type is TagSet
        }
        record = cls(**sets, lacking=lacking, traces=traces, **numbers)
        return record._from_format_2() if record.lists and not record.format else record

    def write(self, packet: Packet) -> None:
        """A record without `lists` is taken out altogether."""
        items = {part.name: list(getattr(self, part.name)) for part in fields(self) if part.type is TagSet}
        items["lacking"] = [f"{name} {tag}" for name, tags in self.lacking.items() for tag in tags]
        items["traces"] = [" ".join(map(str, (*trace[1:], trace.tag))) for trace in self.traces.values()]
        numbers = vars(self) | {"format": FORMAT}
        items |= {name: [str(numbers[name])] * bool(numbers[name]) for name in _NUMBERS}
        for name, texts in items.items():
            if texts and self.lists:
                packet.set_items(_field(name), texts)
            else:
                packet.remove(_field(name))

    @property
    def last_write(self) -> int:
        return max((max(trace.added, trace.removed) for trace in self.traces.values()), default=0)

    def trace(self, tag: str) -> Trace:
        return self.traces.get(tag_key(tag)) or Trace(tag)

    def held_by(self, its: Field) -> TagSet:
        """What a list held after our last write. A new one is taken to stem from those that we filled."""
        names = [its.name] if its.name in self.lists else self.lists - [FLAT.name, ACDSEE.name]
        return self.written - (tag for name in names for tag in self.lacking.get(name, ()))

    def _from_format_2(self) -> Self:
        """It has no traces, so suggestions are taken to be the first write, and decisions the second."""
        traces = [Trace(tag, THEIRS, 1, 1) for tag in self.written]
        traces += [Trace(tag, OURS, 1, 1, 2 * (tag not in self.written)) for tag in in_branch(self.offered)]
        traces += [Trace(tag, OURS, 1, 1) for tag in in_branch(suggestions_among(self.written))]
        traces += [Trace(tag, OURS, 2, 2) for tag in self.accepted]
        return replace(
            self,
            lists=self.lists | [ACDSEE.name],  # which that format never filled
            lacking={ACDSEE.name: self.written},
            flat=TagSet(map(leaf_of, suggestions_among(self.written))),
            made=TagSet([WHOLE_FILE]),
            finished=int(len(self.accepted | self.rejected) > 1),  # one alone may be from a view of one tag
            traces={tag_key(trace.tag): trace for trace in traces},
        )


def _field(name: str) -> Field:
    return Field(OUR_PREFIX, OUR_NAMESPACE, name.title().replace("_", ""))
