"""The names that face regions, and fields such as `PersonInImage`, give to the people in a photo."""

from collections.abc import Iterator

from d2ia_tf.photos.xmp import Packet

_IPTC = "http://iptc.org/std/Iptc4xmpExt/2008-02-29/"
# Each of these holds only people's names, at whatever depth it stands.
_NAME_FIELDS = (
    (_IPTC, "PersonInImage"),
    (_IPTC, "PersonName"),
    ("http://ns.microsoft.com/photo/1.2/t/Region#", "PersonDisplayName"),
    ("http://ns.iview-multimedia.com/mediapro/1.0/", "People"),
    ("http://ns.microsoft.com/expressionmedia/1.0/", "People"),
)
# The Metadata Working Group's regions, and ACDSee's. They may also mark a pet, the focus or a bar code.
_REGION_NAMESPACES = ("http://www.metadataworkinggroup.com/schemas/regions/", "http://ns.acdsee.com/regions/")


def people_in(packet: Packet) -> Iterator[str]:
    for namespace, name in _NAME_FIELDS:
        for struct in packet.structs(namespace):
            yield from struct.get(name, [])
    for namespace in _REGION_NAMESPACES:
        for region in packet.structs(namespace):
            if region.get("Type", ["Face"])[0].lower() == "face":
                yield from region.get("Name", [])
