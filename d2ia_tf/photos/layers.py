"""A photo's keywords lie in layers: the photo itself, `photo.xmp`, then `photo.jpg.xmp`.

A sidecar's keywords stand in for the photo's, so one that the person deleted there stays deleted. Once we
have written to a sidecar, its record also shows what has changed since, in its lists and in the layers below.
"""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from d2ia_tf.errors import InputError, reading
from d2ia_tf.photos.keyword_lists import FLAT, TREES, KeywordLists, is_own, outside_branch, suggestions_among
from d2ia_tf.photos.metadata import Embedded, read_embedded, read_properties
from d2ia_tf.photos.sidecar_files import belongs_to, existing_sidecars
from d2ia_tf.photos.sidecar_record import SidecarRecord
from d2ia_tf.photos.xmp import Packet
from d2ia_tf.semantics.names import TagSet, is_path, leaf_of, lineage


@dataclass(frozen=True)
class Below:
    """What a sidecar lies on."""

    tags: TagSet = field(default_factory=TagSet)
    is_stated: bool = False  # False without any list, as in a photo whose metadata was stripped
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
        self.record = SidecarRecord.read(self.properties)

    @cached_property
    def deleted(self) -> TagSet:
        """A manager takes a keyword out of the lists that it knows, and leaves it in the others."""
        trees = [tree for tree in TREES if tree.name in self.record.lists]
        # Adobe's programs may keep a keyword without parents in the flat list alone.
        return TagSet(
            tag
            for tag in self.record.written
            if not all(self.lists.holds(one, tag) for one in ([FLAT, *trees] if is_path(tag) else [FLAT]))
        )

    @cached_property
    def deleted_below(self) -> TagSet:
        if self.is_shared or not self.below.is_stated:
            return TagSet()
        gone = self.record.inherited - self.below.tags
        if suggestions_among(self.below.tags - self.record.inherited):
            # Our suggestions have since been copied into the photo, so any that it lacks was deleted there.
            gone |= self.record.written - outside_branch(self.record.written) - self.below.tags
        return gone

    @cached_property
    def tags(self) -> TagSet:
        """Every keyword that counts at this layer, with those of programs and our own branch."""
        record, below = self.record, self.below
        held = self.lists.tags(record.written) - self.deleted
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
        gone = suggestions_among(record.written - self.tags) | (record.accepted - self.tags)
        gone |= record.offered & self.deleted
        # One that the person moved into their own tree, or to another place in it, was not rejected.
        new = outside_branch(self.tags - record.written)
        moved = TagSet(map(leaf_of, new)) | (upper for tag in new for upper in lineage(tag))
        return (
            record.rejected | (tag for tag in gone if tag not in moved and leaf_of(tag) not in moved)
        ) - self.tags

    def as_below(self) -> Below:
        return Below(outside_branch(self.tags), self.below.is_stated or bool(self.lists.fields), True)


class Layers:
    def __init__(self, photo: Path, also: Path | None = None) -> None:
        """`also` is a sidecar to count although it may not exist yet."""
        self.fault: InputError | None = None
        try:
            self.embedded = read_embedded(photo)
        except InputError as error:
            self.embedded, self.fault = Embedded(), error
        lists = KeywordLists(self.embedded.properties, self.embedded.keywords)
        self.tags = lists.tags()
        below = Below(self.tags, bool(lists.fields or self.tags))
        self.sidecars: list[Sidecar] = []
        paths = {*existing_sidecars(photo), *filter(None, [also])}
        for path in sorted(paths, key=lambda path: len(path.name)):
            self.sidecars.append(sidecar := Sidecar(path, photo, below))
            self.tags, below = sidecar.tags, sidecar.as_below()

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
