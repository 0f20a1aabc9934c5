"""The keywords that people gave a photo, wherever they are kept."""

from dataclasses import dataclass
from pathlib import Path

from d2ia_tf.files import PathLike
from d2ia_tf.photos.people import people_in
from d2ia_tf.photos.shot import Shot
from d2ia_tf.semantics.names import TagSet, common_spellings, lineage, path_edges, tag_key, tidy_tag


@dataclass(frozen=True)
class Keywords:
    """`assigned` are whole paths in the person's spelling. `people` come from face regions and the like."""

    assigned: tuple[str, ...] = ()
    people: tuple[str, ...] = ()

    @property
    def tags(self) -> tuple[str, ...]:
        """With their ancestors."""
        return tuple(dict.fromkeys(upper for tag in self.assigned for upper in lineage(tag)))

    @property
    def edges(self) -> tuple[tuple[str, str], ...]:
        """(child, parent) among `tags`."""
        return tuple(path_edges(self.tags))


def read_keywords(photo: PathLike) -> Keywords:
    """With the suggestions that were accepted, and without what programs wrote."""
    shot = Shot(Path(photo))
    if (fault := shot.files[Path(photo)].fault) and not shot.files[Path(photo)].sidecars:
        raise fault
    own = list(shot.own)
    spellings = common_spellings(own)
    packets = [packet for layers in shot.files.values() for packet in layers.embedded.packets]
    packets += [sidecar.packet for layers in shot.files.values() for sidecar in layers.sidecars]
    people = TagSet(tidy_tag(name) for packet in packets for name in people_in(packet))
    return Keywords(tuple(spellings[tag_key(tag)] for tag in own), tuple(people))
