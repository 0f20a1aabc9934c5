"""Editing an XMP packet in place.

Exiv2 reads our packets, but does not write them: it changes namespaces, links and empty items that belong to
other programs.
"""

import codecs
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lxml import etree

from d2ia_tf.errors import InputError, reading

_RDF_NAMESPACE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDF = f"{{{_RDF_NAMESPACE}}}"
_EMPTY_PACKET = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_RDF_NAMESPACE}">
 </rdf:RDF>
</x:xmpmeta>""".encode()
# Phones keep whole depth maps and sound tracks in a property.
_MAX_COPIED_TEXT = 65_000


@dataclass(frozen=True)
class Field:
    """A property. `prefix` is Exiv2's, and `container` is Bag or Seq."""

    prefix: str
    namespace: str
    name: str
    container: str = "Bag"

    @property
    def key(self) -> str:
        return f"Xmp.{self.prefix}.{self.name}"

    @property
    def tag(self) -> str:
        return f"{{{self.namespace}}}{self.name}"


class Packet:
    def __init__(self, content: bytes = b"", source: object = "XMP") -> None:
        """Empty `content` gives an empty packet. `source` is for messages."""
        if not content.startswith((b"\xff\xfe", b"\xfe\xff")):  # In UTF-16 a zero byte is no padding.
            content = content.strip(b"\0 \t\r\n")
        with reading(source, "XMP"):
            parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
            self._root = etree.fromstring(content or _EMPTY_PACKET, parser)
        # Readers know a file by how it starts, so one with an unusual outer element needs its declaration.
        self._is_declared = content.removeprefix(codecs.BOM_UTF8).startswith(b"<?xml ")
        rdf = next(self._root.iter(f"{_RDF}RDF"), None)
        if rdf is None or self._root.getroottree().docinfo.doctype:
            raise InputError(f"{source}: is XML, but not XMP")
        self._rdf = rdf

    def to_bytes(self) -> bytes:
        tree = self._root.getroottree()
        return etree.tostring(tree, encoding="utf-8", xml_declaration=self._is_declared) + b"\n"

    def structs(self, namespace: str) -> Iterator[dict[str, list[str]]]:
        """For each description or struct, at any depth, the texts of its fields in `namespace`."""
        start = _plain(f"{{{namespace}}}")
        for node in self._rdf.iter(etree.Element):
            texts = {tag: [text] for tag, text in node.attrib.items() if _plain(tag).startswith(start)}
            for child in node.iterchildren(etree.Element):
                if _plain(child.tag).startswith(start):
                    texts[child.tag] = [_text(item) for item in child.findall(f"*/{_RDF}li") or [child]]
            if texts:
                yield {etree.QName(tag).localname: items for tag, items in texts.items()}

    def fill_from(self, other: "Packet") -> None:
        """Copies the properties that this packet lacks."""
        present = {_plain(tag) for _, tag, _ in self._properties()}
        copies: dict[etree._Element, etree._Element] = {}
        for description, tag, element in other._properties():
            text = description.get(tag) if element is None else element.text
            if _plain(tag) in present or len(text or "") > _MAX_COPIED_TEXT:
                continue
            if description not in copies:
                copies[description] = self._new_description(description.nsmap)
            if element is None:
                copies[description].set(tag, text)
            else:
                copies[description].append(copy.deepcopy(element))

    def remove(self, field: Field) -> None:
        for description, tag, element in self._find(field):
            if element is None:
                del description.attrib[tag]
            else:
                description.remove(element)
            if not len(description) and set(description.attrib) <= {f"{_RDF}about"} and len(self._rdf) > 1:
                self._rdf.remove(description)

    def set_text(self, field: Field, text: str) -> None:
        """Of a property that is there."""
        for description, tag, element in self._find(field):
            if element is None:
                description.set(tag, text)
            else:
                element.text = text

    def set_items(self, field: Field, items: Sequence[str]) -> None:
        element = next((element for _, _, element in self._find(field) if element is not None), None)
        if element is None:
            self.remove(field)
            element = self._new_property(field)
        container = next(element.iterchildren(f"{_RDF}Bag", f"{_RDF}Seq"), None)
        if container is None:
            element.clear(keep_tail=True)
            container = etree.SubElement(element, _RDF + field.container)
        container.tag = _RDF + field.container
        # An item that stays keeps its element, and with it any language or other qualifier.
        old = {_text(entry): entry for entry in container.findall(f"{_RDF}li")}
        container.text = None
        for entry in container.findall(f"{_RDF}li"):
            container.remove(entry)
        for item in items:
            if item in old:
                container.append(old.pop(item))
            else:
                etree.SubElement(container, f"{_RDF}li").text = item
        etree.indent(element, space=" ", level=3)

    def _properties(self) -> Iterator[tuple[etree._Element, str, etree._Element | None]]:
        """(description, name, element), where a property that is written as an attribute has no element."""
        for description in self._rdf.iterchildren(etree.Element):
            for tag in description.attrib:
                if tag.startswith("{") and not tag.startswith(_RDF):
                    yield description, tag, None
            for element in description.iterchildren(etree.Element):
                yield description, element.tag, element

    def _find(self, field: Field) -> list[tuple[etree._Element, str, etree._Element | None]]:
        return [found for found in self._properties() if _plain(found[1]) == _plain(field.tag)]

    def _new_description(self, namespaces: dict[str, str]) -> etree._Element:
        # Every description in a packet must be about the same resource.
        about = next((node.get(f"{_RDF}about", "") for node in self._rdf.iterchildren(etree.Element)), "")
        description = etree.SubElement(self._rdf, f"{_RDF}Description", {f"{_RDF}about": about}, namespaces)
        description.text, description.tail = "\n   ", "\n "
        return description

    def _new_property(self, field: Field) -> etree._Element:
        descriptions = self._rdf.iterchildren(f"{_RDF}Description")
        description = next((node for node in descriptions if field.namespace in node.nsmap.values()), None)
        if description is None:
            description = self._new_description({field.prefix: field.namespace})
        element = etree.SubElement(description, field.tag)
        element.tail = "\n   "
        return element


def _plain(tag: str) -> str:
    """Writers differ on whether a namespace ends in a slash."""
    return tag.replace("/}", "}")


def _text(entry: etree._Element) -> str:
    value = entry.find(f".//{_RDF}value")
    return (entry if value is None else value).text or ""
