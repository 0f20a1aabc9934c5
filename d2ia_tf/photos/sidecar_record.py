"""What we note in a sidecar, in a namespace that photo managers keep but do not show."""

from dataclasses import dataclass, field, fields
from typing import Self

from d2ia_tf.photos.metadata import OUR_NAMESPACE, OUR_PREFIX, Properties
from d2ia_tf.photos.xmp import Field, Packet
from d2ia_tf.semantics.names import TagSet


@dataclass(frozen=True)
class SidecarRecord:
    """How things stood at our last write. What differs now, the person changed."""

    lists: TagSet = field(default_factory=TagSet)  # the names of the keyword lists that we filled
    written: TagSet = field(default_factory=TagSet)  # the keywords that all of those then held
    inherited: TagSet = field(default_factory=TagSet)  # the keywords of the photo itself, and of `photo.xmp`
    inherited_from: TagSet = field(default_factory=TagSet)  # which of those two had keyword lists
    offered: TagSet = field(default_factory=TagSet)  # the suggestions, shown or not
    accepted: TagSet = field(default_factory=TagSet)
    rejected: TagSet = field(default_factory=TagSet)
    copied_orientation: TagSet = field(default_factory=TagSet)  # where the sidecar took it from the photo

    @classmethod
    def read(cls, properties: Properties) -> Self:
        return cls(**{part.name: TagSet(properties.get(_field(part.name).key, [])) for part in fields(cls)})

    def write(self, packet: Packet) -> None:
        for part in fields(self):
            if items := list(getattr(self, part.name)):
                packet.set_items(_field(part.name), items)
            else:
                packet.remove(_field(part.name))


def _field(name: str) -> Field:
    return Field(OUR_PREFIX, OUR_NAMESPACE, name.title().replace("_", ""))
