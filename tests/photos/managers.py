"""Photo managers as catalogues that read a sidecar now and then, and rewrite only their own lists in it.

Immich's `getTagList` takes the first of TagsList and HierarchicalSubject, and it writes TagsList. darktable
reads the hierarchical list or else the flat one, and writes both, with every level in the flat one. digiKam
reads the first list that it finds, and writes them all.
"""

from dataclasses import dataclass, field

from lxml import etree

from tests.plain_xmp import packet

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
ELEMENTS = {  # by exiftool's names
    "Subject": ("dc", "http://purl.org/dc/elements/1.1/", "subject"),
    "HierarchicalSubject": ("lr", "http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject"),
    "TagsList": ("digiKam", "http://www.digikam.org/ns/1.0/", "TagsList"),
    "LastKeywordXMP": ("MicrosoftPhoto", "http://ns.microsoft.com/photo/1.0/", "LastKeywordXMP"),
    "Categories": ("acdsee", "http://ns.acdsee.com/iptc/1.0/", "categories"),
}
READS = {
    "immich": ["TagsList", "HierarchicalSubject"],
    "darktable": ["HierarchicalSubject", "Subject"],
    "digikam": ["TagsList", "LastKeywordXMP", "HierarchicalSubject", "Subject"],
}
WRITES = {"immich": ["TagsList"], "darktable": ["HierarchicalSubject", "Subject"], "digikam": list(ELEMENTS)}


def lists_in(seen):
    """From what exiftool read to sets of paths, by list."""
    lists = {name: set(seen[name] or ()) for name in ELEMENTS if name in seen and name != "Categories"}
    if "Categories" in seen:
        assigned = etree.fromstring(seen["Categories"]).iterfind(".//Category[@Assigned='1']")
        upward = ([node, *node.iterancestors("Category")] for node in assigned)
        lists["Categories"] = {"|".join(node.text for node in reversed(nodes)) for nodes in upward}
    return {name: {item.replace("/", "|") for item in items} for name, items in lists.items()}


def categories(paths):
    def nested(names):
        inner = nested(names[1:]) if names[1:] else ""
        return f'<Category Assigned="{int(not inner)}">{names[0]}{inner}</Category>'

    return f"<Categories>{''.join(nested(path.split('|')) for path in paths)}</Categories>"


@dataclass
class Manager:
    name: str
    catalogue: set = field(default_factory=set)

    def view(self, lists):
        return next((set(lists[name]) for name in READS[self.name] if lists.get(name)), set())

    def save(self, sidecar):
        root = etree.fromstring(sidecar.read_bytes() if sidecar.exists() else packet(""))
        paths = sorted(self.catalogue)
        levels = slice(None) if self.name == "darktable" else slice(-1, None)
        for name in WRITES[self.name]:
            prefix, namespace, local = ELEMENTS[name]
            for old in root.findall(f".//{{{namespace}}}{local}"):
                old.getparent().remove(old)
            if not paths:
                continue
            about = {f"{RDF}about": ""}
            description = etree.SubElement(root[0], f"{RDF}Description", about, {prefix: namespace})
            element = etree.SubElement(description, f"{{{namespace}}}{local}")
            if name == "Categories":
                element.text = categories(paths)
                continue
            flat = sorted({level for path in paths for level in path.split("|")[levels]})
            slashed = [path.replace("|", "/") for path in paths]
            bag = etree.SubElement(element, f"{RDF}Bag")
            for item in {"Subject": flat, "HierarchicalSubject": paths}.get(name, slashed):
                etree.SubElement(bag, f"{RDF}li").text = item
        sidecar.write_bytes(etree.tostring(root))
