"""The lists in which photo managers keep keywords, each read as whole paths."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from lxml import etree

from d2ia_tf.photos.metadata import Properties
from d2ia_tf.photos.xmp import Field, Packet
from d2ia_tf.semantics.names import SEPARATOR, TagSet, is_path, is_under, leaf_of, names_in, split_path

BRANCH = "d2ia"

FLAT = Field("dc", "http://purl.org/dc/elements/1.1/", "subject")
LIGHTROOM = Field("lr", "http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject")
DIGIKAM = Field("digiKam", "http://www.digikam.org/ns/1.0/", "TagsList", "Seq")
_WINDOWS = Field("MicrosoftPhoto", "http://ns.microsoft.com/photo/1.0/", "LastKeywordXMP")
_MEDIA_PRO = Field("mediapro", "http://ns.iview-multimedia.com/mediapro/1.0/", "CatalogSets")
TREES = {LIGHTROOM: "|", DIGIKAM: "/", _WINDOWS: "/", _MEDIA_PRO: "|"}
_ACDSEE = "Xmp.acdsee.categories"

# XMP cannot escape a separator inside a name, so a look-alike stands in for it.
_BAR, _SLASH = "\N{BROKEN BAR}", "\N{DIVISION SLASH}"
_RECORDS = (BRANCH, "darktable", "_Digikam_Internal_Tags_")
# STAG and digiKam file their guesses here, all in lower case. A person's `auto|BMW` is not one.
_GUESSES = ("st|", "auto|")


def is_own(tag: str) -> bool:
    """Whether a person gave it, not a program."""
    is_guess = tag.startswith(_GUESSES) and tag.islower()
    return not is_guess and not any(is_under(tag, root) for root in _RECORDS)


def in_branch(tags: Iterable[str]) -> TagSet:
    return TagSet(BRANCH + SEPARATOR + tag for tag in tags)


def suggestions_among(tags: Iterable[str]) -> TagSet:
    return TagSet(tag.partition(SEPARATOR)[2] for tag in tags if is_under(tag, BRANCH))


def outside_branch(tags: Iterable[str]) -> TagSet:
    return TagSet(tag for tag in tags if not is_under(tag, BRANCH))


class KeywordLists:
    def __init__(self, properties: Properties, more_flat: Sequence[str] = ()) -> None:
        self._properties = properties
        self._flat = [*properties.get(FLAT.key, []), *more_flat]
        self.fields = [field for field in (FLAT, *TREES) if field.key in properties]

    def tags(self, earlier: Iterable[str] = ()) -> TagSet:
        """Those of all lists, but for flat names that only repeat part of a path, or of an `earlier` one."""
        paths = TagSet(tag for tree in self._trees.values() for tag in tree) | self._acdsee()
        paths |= filter(is_path, self._flat_tags)
        flat = TagSet(self._flat)
        repeated: list[str] = []
        for path in paths | filter(is_path, earlier):
            names = names_in(path)
            # A manager lists either all the names of a path or only the last.
            repeated += names if is_own(path) or names[0] in flat else names[-1:]
        return paths | (self._flat_tags - repeated)

    def holds(self, field: Field, tag: str) -> bool:
        if field == FLAT:
            return tag in self._flat_tags or leaf_of(tag) in self._flat_tags
        return tag in self._trees[field]

    def update(self, packet: Packet, *, keep: TagSet, add: TagSet, drop: TagSet) -> list[Field]:
        """Puts `keep` and `add` into every list, takes `drop` out, and leaves other items as they are."""
        # A manager reads only the first list that it finds, so each must be whole.
        trees = [field for field in TREES if field == LIGHTROOM or field in self.fields]
        for field in trees:
            items = [item for item in self._items(field) if self._tree_tag(field, item) not in drop]
            missing = (keep | add) - (self._tree_tag(field, item) for item in items)
            packet.set_items(field, items + [_joined(tag, TREES[field]) for tag in missing])

        needed = [name for tag in keep for name in names_in(tag)]
        unneeded = (drop | (name for tag in drop for name in names_in(tag))) - needed
        items = [item for item in self._items(FLAT) if self._flat_tag(item) not in unneeded]
        present = TagSet(map(self._flat_tag, items))
        leaves = TagSet(split_path(tag)[-1] for tag in (keep | add) - present) - present
        packet.set_items(FLAT, items + list(leaves))
        return [FLAT, *trees]

    def _items(self, field: Field) -> list[str]:
        return [item for item in self._properties.get(field.key, []) if item.strip()]

    @cached_property
    def _trees(self) -> dict[Field, TagSet]:
        return {field: TagSet(self._tree_tag(field, item) for item in self._items(field)) for field in TREES}

    @cached_property
    def _flat_tags(self) -> TagSet:
        return TagSet(map(self._flat_tag, self._flat))

    @cached_property
    def _names_in_trees(self) -> TagSet:
        return TagSet(name for tree in self._trees.values() for tag in tree for name in names_in(tag))

    @cached_property
    def _by_slashes(self) -> dict[str, str]:
        return {item.replace("|", "/"): item for item in self._items(LIGHTROOM)}

    def _tree_tag(self, field: Field, item: str) -> str:
        if TREES[field] == SEPARATOR:
            return _path(item.split(SEPARATOR))
        if item in self._by_slashes:  # Only Lightroom's list shows that "Music/AC/DC" has two names.
            return self._tree_tag(LIGHTROOM, self._by_slashes[item])
        return _path(name.replace(_SLASH, "/") for name in item.split("/"))

    def _flat_tag(self, item: str) -> str:
        if (name := _path([item])) in self._names_in_trees:
            return name
        slashed = _path(item.split("/"))
        # A slash divides only where another list has that path, since "Frankfurt/Main" is one name.
        if SEPARATOR not in item and any(slashed in tree for tree in self._trees.values()):
            return slashed
        return _path(item.split(SEPARATOR))

    def _acdsee(self) -> Iterator[str]:
        """ACDSee nests its categories as XML inside one text."""
        for text in self._properties.get(_ACDSEE, []):
            root = etree.fromstring(f"<x>{text}</x>", etree.XMLParser(recover=True, resolve_entities=False))
            for category in root.iterfind(".//Category[@Assigned='1']"):
                upward = [category, *category.iterancestors("Category")]
                yield _path(node.text or "" for node in reversed(upward))


def _path(names: Iterable[str]) -> str:
    return SEPARATOR.join(name.strip().replace(SEPARATOR, _BAR) for name in names if name.strip())


def _joined(tag: str, separator: str) -> str:
    return tag if separator == SEPARATOR else tag.replace("/", _SLASH).replace(SEPARATOR, "/")
