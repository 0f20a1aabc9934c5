"""ACDSee's categories, which digiKam writes too: a tree of XML inside one text."""

from collections.abc import Iterable, Iterator, Sequence

from lxml import etree


def read_categories(text: str) -> Iterator[list[str]]:
    """The names of each assigned category, from the root down."""
    root = etree.fromstring(f"<x>{text}</x>", etree.XMLParser(recover=True, resolve_entities=False))
    for category in root.iterfind(".//Category[@Assigned='1']"):
        yield [node.text or "" for node in reversed([category, *category.iterancestors("Category")])]


def categories_text(paths: Iterable[Sequence[str]]) -> str:
    root = etree.Element("Categories")
    for names in paths:
        node = root
        for name in names:
            child = next((child for child in node if child.text == name), None)
            node = etree.SubElement(node, "Category", Assigned="0") if child is None else child
            node.text = name
        node.set("Assigned", "1")
    return etree.tostring(root, encoding="unicode")
