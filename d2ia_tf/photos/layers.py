"""A photo's keywords lie in layers: the photo itself, `photo.xmp`, then `photo.jpg.xmp`.

A sidecar's keywords stand in for the photo's, so one that the person deleted there stays deleted. Once we
have written to a sidecar, its record also shows what has changed since, in its lists and in the layers below.
"""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from d2ia_tf.errors import InputError, reading
from d2ia_tf.photos.keyword_lists import (
    DIGIKAM,
    KeywordLists,
    in_branch,
    is_own,
    outside_branch,
    suggestions_among,
)
from d2ia_tf.photos.merging import Changes
from d2ia_tf.photos.metadata import Embedded, read_embedded, read_properties
from d2ia_tf.photos.sidecar_files import belongs_to, existing_sidecars
from d2ia_tf.photos.sidecar_record import SidecarRecord
from d2ia_tf.photos.xmp import Packet
from d2ia_tf.semantics.names import TagSet, leaf_of, lineage, may_be_same


@dataclass(frozen=True)
class Below:
    """What a sidecar lies on."""

    tags: TagSet = field(default_factory=TagSet)
    layers: TagSet = field(default_factory=TagSet)  # those that have XMP lists: "photo" and "sidecar"
    is_sidecar: bool = False


class Sidecar:
    def __init__(self, path: Path, photo: Path, below: Below) -> None:
        """A file that is not there reads as an empty one."""
        self.path, self.below = path, below
        with reading(path, "XMP"):
            self.content = path.read_bytes() if path.exists() else b""
        self.packet = Packet(self.content, path)
        self.properties = read_properties(self.packet, path)
        self.lists = KeywordLists(self.properties)
        self.is_shared = not belongs_to(path, photo)
        self.record = SidecarRecord.read(self.properties, path)

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.lists, self.record)

    @cached_property
    def unsure(self) -> TagSet:
        return self.record.unsure if self.record.lists else self.lists.unsure()

    @cached_property
    def deleted_below(self) -> TagSet:
        """Stripping a photo's metadata, or removing `photo.xmp`, deletes no keyword here."""
        lost_a_layer = self.record.inherited_from - self.below.layers
        if self.is_shared or lost_a_layer or not self.below.layers:
            return TagSet()
        # A program that knows only the flat list drops every path, and leaves its last name.
        gone = TagSet(
            tag for tag in self.record.inherited - self.below.tags if leaf_of(tag) not in self.below.tags
        )
        if suggestions_among(self.below.tags - self.record.inherited):
            # Our suggestions have since been copied into the photo, so any that it lacks was deleted there.
            gone |= self.record.written - outside_branch(self.record.written) - self.below.tags
        return gone

    @cached_property
    def tags(self) -> TagSet:
        """Every keyword that counts at this layer, with those of programs and our own branch."""
        record, below = self.record, self.below
        if record.lists:
            held = (record.written - self.changes.deleted) | self.changes.added
        else:
            held = self.lists.tags() - _likely_guesses(self.unsure)
        if self.is_shared:
            return below.tags | outside_branch(held)
        if record.lists:
            return (held - self.deleted_below) | (below.tags - record.inherited - record.written)
        stands_in = any(map(is_own, held)) or (self.lists.fields and not held)
        return held if stands_in and not below.is_sidecar else held | below.tags

    @cached_property
    def is_ours(self) -> bool:
        return not self.is_shared and bool(self.record.lists or suggestions_among(self.lists.tags()))

    @property
    def accepted(self) -> TagSet:
        return self.record.accepted & self.tags

    @cached_property
    def rejected(self) -> TagSet:
        record = self.record
        # One that the person moved into their own tree, or to another place in it, was not rejected.
        new = outside_branch(self.tags - record.written)
        kept = [upper for tag in new for upper in lineage(tag)]
        gone = suggestions_among(record.written - self.tags)
        gone -= (tag for tag in gone if any(may_be_same(tag, upper) for upper in kept))
        withdrawn = record.accepted | (record.offered & self.changes.deleted)
        gone |= (tag for tag in withdrawn if leaf_of(tag) not in TagSet(map(leaf_of, kept)))
        return (record.rejected | gone) - self.tags

    def as_below(self) -> Below:
        layers = self.below.layers | ["sidecar"] * bool(self.lists.fields)
        return Below(outside_branch(self.tags), layers, is_sidecar=True)


class Layers:
    def __init__(self, photo: Path, also: Path | None = None) -> None:
        """`also` is a sidecar to count although it may not exist yet."""
        self.fault: InputError | None = None
        try:
            self.embedded = read_embedded(photo)
        except InputError as error:
            self.embedded, self.fault = Embedded(), error
        lists = KeywordLists(self.embedded.properties, self.embedded.keywords)
        # An export carries the sidecar's record along, and may have nothing else left of our branch.
        self.exported = in_branch(
            suggestions_among(SidecarRecord.read(self.embedded.properties, photo).written)
        )
        self._embedded_lists, self.unsure = lists, lists.unsure(self.exported)
        self.tags = lists.tags(self.exported) - _likely_guesses(self.unsure)
        below = Below(self.tags, TagSet(["photo"] * bool(lists.fields)))
        self.sidecars: list[Sidecar] = []
        paths = {*existing_sidecars(photo), *filter(None, [also])}
        for path in sorted(paths, key=lambda path: len(path.name)):
            self.sidecars.append(sidecar := Sidecar(path, photo, below))
            self.tags, below = sidecar.tags, sidecar.as_below()
            self.unsure |= sidecar.unsure

    @property
    def own(self) -> TagSet:
        """The keywords that a person gave. `auto` is digiKam's branch only where digiKam has written."""
        every = [self._embedded_lists, *(sidecar.lists for sidecar in self.sidecars)]
        by_digikam = any(DIGIKAM in lists.fields for lists in every)
        own = TagSet(tag for tag in self.tags if is_own(tag) or (tag.startswith("auto|") and not by_digikam))
        return own - (self.unsure - self.accepted)

    @property
    def ours(self) -> list[Sidecar]:
        return [sidecar for sidecar in self.sidecars if sidecar.is_ours]

    @property
    def accepted(self) -> TagSet:
        return TagSet(tag for sidecar in self.ours for tag in sidecar.accepted)

    @property
    def rejected(self) -> TagSet:
        return TagSet(tag for sidecar in self.ours for tag in sidecar.rejected) - self.tags

    @property
    def suggested(self) -> TagSet:
        shown = TagSet(tag for sidecar in self.ours for tag in suggestions_among(sidecar.tags))
        return shown - self.rejected - self.tags


def _likely_guesses(unsure: TagSet) -> list[str]:
    """These stay in the flat list alone. The rest are copied like keywords, so that no manager loses them."""
    return [name for name in unsure if name.islower()]
