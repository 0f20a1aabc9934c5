"""The keyword lists of an XMP packet, read and edited in place so that all else in the packet survives."""

from collections.abc import Sequence
from dataclasses import dataclass

from lxml import etree

from d2ia_tf.errors import InputError, reading
from d2ia_tf.semantics.names import clean_tag

BRANCH = "d2ia"

KeywordPath = tuple[str, ...]

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_EMPTY_PACKET = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
 </rdf:RDF>
</x:xmpmeta>"""
# XMP cannot escape a separator inside a name, so a look-alike stands in for it.
_LOOK_ALIKES = {"|": "\N{BROKEN BAR}", "/": "\N{DIVISION SLASH}"}


@dataclass(frozen=True)
class Field:
    """A list property. Where it has a separator, each item is a path from a root down to a keyword."""

    prefix: str
    namespace: str
    name: str
    separator: str = ""

    @property
    def tag(self) -> str:
        return f"{{{self.namespace}}}{self.name}"

    def split(self, item: str) -> KeywordPath:
        names = (
            name.replace(_LOOK_ALIKES[self.separator], self.separator) for name in item.split(self.separator)
        )
        return tuple(filter(None, map(clean_tag, names)))

    def join(self, path: Sequence[str]) -> str:
        return self.separator.join(
            name.replace(self.separator, _LOOK_ALIKES[self.separator]) for name in path
        )


FLAT = Field("dc", "http://purl.org/dc/elements/1.1/", "subject")
LIGHTROOM = Field("lr", "http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject", "|")
DIGIKAM = Field("digiKam", "http://www.digikam.org/ns/1.0/", "TagsList", "/")


class Packet:
    def __init__(self, content: bytes, source: object) -> None:
        """Empty `content` gives an empty packet. `source` is for messages."""
        with reading(source, "XMP"):
            parser = etree.XMLParser(resolve_entities=False)
            self._root = etree.fromstring(content.rstrip(b"\0").strip() or _EMPTY_PACKET, parser)
        rdf = next(self._root.iter(f"{_RDF}RDF"), None)
        if rdf is None or self._root.getroottree().docinfo.doctype:
            raise InputError(f"{source}: is XML, but not XMP")
        self._rdf = rdf

    def to_bytes(self) -> bytes:
        return etree.tostring(self._root.getroottree(), encoding="utf-8") + b"\n"

    def items(self, field: Field) -> list[str]:
        """Some writers give a lone keyword as an attribute or as plain text, in place of a list."""
        found = [description.get(field.tag, "") for description in self._descriptions()]
        for element in self._properties(field):
            found += [element.text or "", *map(_text, element.iter(f"{_RDF}li"))]
        return [item for item in found if item.strip()]

    def paths(self) -> list[KeywordPath]:
        paths = (field.split(item) for field in (LIGHTROOM, DIGIKAM) for item in self.items(field))
        return list(dict.fromkeys(filter(None, paths)))

    def names_only_under(self, roots: Sequence[str]) -> set[str]:
        """The keywords that owe their place in the flat list to those branches, and to no other."""
        paths = self.paths()
        inside = {name for path in paths if path[0] in roots for name in path}
        return inside - {name for path in paths if path[0] not in roots for name in path}

    def set_items(self, field: Field, items: Sequence[str]) -> None:
        if list(items) == self.items(field):
            return
        element, *repeats = self._properties(field) or [self._new_property(field)]
        for repeat in repeats:
            repeat.getparent().remove(repeat)
        for description in self._descriptions():
            description.attrib.pop(field.tag, None)
        container = next(element.iterchildren(f"{_RDF}Bag", f"{_RDF}Seq"), None)
        if container is None:
            element.clear(keep_tail=True)
            container = etree.SubElement(element, f"{_RDF}Bag")
        # An item that stays keeps its element, and with it any language or other qualifier.
        old = {_text(entry): entry for entry in container.findall(f"{_RDF}li")}
        for entry in container.findall(f"{_RDF}li"):
            container.remove(entry)
        for item in items:
            if item in old:
                container.append(old.pop(item))
            else:
                etree.SubElement(container, f"{_RDF}li").text = item
        etree.indent(element, space=" ", level=3)

    def _descriptions(self) -> list[etree._Element]:
        return list(self._rdf.iterchildren(f"{_RDF}Description"))

    def _properties(self, field: Field) -> list[etree._Element]:
        return [element for description in self._descriptions() for element in description.findall(field.tag)]

    def _new_property(self, field: Field) -> etree._Element:
        # Every description in a packet must be about the same resource.
        about = next((description.get(f"{_RDF}about", "") for description in self._descriptions()), "")
        description = etree.SubElement(
            self._rdf, f"{_RDF}Description", {f"{_RDF}about": about}, nsmap={field.prefix: field.namespace}
        )
        element = etree.SubElement(description, field.tag)
        description.text, element.tail, description.tail = "\n   ", "\n  ", "\n "
        return element


def _text(entry: etree._Element) -> str:
    value = entry.find(f".//{_RDF}value")
    return (entry if value is None else value).text or ""
