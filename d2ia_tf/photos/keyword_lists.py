"""The lists in which photo managers keep keywords, each read as whole paths."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from d2ia_tf.photos import acdsee
from d2ia_tf.photos.metadata import Properties
from d2ia_tf.photos.xmp import Field, Packet
from d2ia_tf.semantics.names import SEPARATOR, TagSet, is_path, is_under, leaf_of, names_in, split_path

BRANCH = "d2ia"

FLAT = Field("dc", "http://purl.org/dc/elements/1.1/", "subject")
LIGHTROOM = Field("lr", "http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject")
DIGIKAM = Field("digiKam", "http://www.digikam.org/ns/1.0/", "TagsList", "Seq")
_WINDOWS = Field("MicrosoftPhoto", "http://ns.microsoft.com/photo/1.0/", "LastKeywordXMP")
_MEDIA_PRO = Field("mediapro", "http://ns.iview-multimedia.com/mediapro/1.0/", "CatalogSets")
ACDSEE = Field("acdsee", "http://ns.acdsee.com/iptc/1.0/", "categories")
_SEPARATORS = {LIGHTROOM: "|", DIGIKAM: "/", _WINDOWS: "/", _MEDIA_PRO: "|"}
TREES = (*_SEPARATORS, ACDSEE)
LISTS = (FLAT, *TREES)

# XMP cannot escape a separator inside a name, so a look-alike stands in for it.
_BAR, _SLASH = "\N{BROKEN BAR}", "\N{DIVISION SLASH}"
_RECORDS = (BRANCH, "darktable", "_Digikam_Internal_Tags_")
# STAG and digiKam file their guesses here, all in lower case. A person's `auto|BMW` is not one.
_GUESSES = ("st|", "auto|")


def is_own(tag: str) -> bool:
    """Whether a person gave it, not a program."""
    is_guess = tag.startswith(_GUESSES) and tag.islower()
    return not is_guess and not any(is_under(tag, root) for root in _RECORDS)


def is_suggestion(tag: str) -> bool:
    return is_under(tag, BRANCH)


def in_branch(tags: Iterable[str]) -> TagSet:
    return TagSet(BRANCH + SEPARATOR + tag for tag in tags)


def suggestions_among(tags: Iterable[str]) -> TagSet:
    return TagSet(tag.partition(SEPARATOR)[2] for tag in tags if is_suggestion(tag))


def outside_branch(tags: Iterable[str]) -> TagSet:
    return TagSet(tag for tag in tags if not is_suggestion(tag))


class KeywordLists:
    def __init__(self, properties: Properties, more_flat: Sequence[str] = ()) -> None:
        self._properties = properties
        self._flat = [*properties.get(FLAT.key, []), *more_flat]
        self.fields = [field for field in LISTS if field.key in properties]

    @cached_property
    def trees(self) -> dict[Field, TagSet]:
        texts = self._items(ACDSEE)
        return {
            field: TagSet(self._tree_tag(field, item) for item in self._items(field)) for field in _SEPARATORS
        } | {ACDSEE: TagSet(_path(names) for text in texts for names in acdsee.read_categories(text))}

    @cached_property
    def flat(self) -> TagSet:
        return TagSet(map(self._flat_tag, self._flat))

    def tags(self, earlier: Iterable[str] = ()) -> TagSet:
        """Those of all lists, but for flat names that only repeat part of a path, or of an `earlier` one."""
        paths = TagSet(tag for tree in self.trees.values() for tag in tree) | filter(is_path, self.flat)
        flat = TagSet(self._flat)
        repeated: list[str] = []
        for path in paths | filter(is_path, earlier):
            names = names_in(path)
            # A manager lists either all the names of a path or only the last.
            repeated += names if is_own(path) or names[0] in flat else names[-1:]
        return paths | (self.flat - repeated)

    def unsure(self, earlier: Iterable[str] = ()) -> TagSet:
        """The names of a flat export that holds suggestions, where nothing tells them from the person's."""
        names = self.tags(earlier)
        return TagSet(tag for tag in names if not is_path(tag)) if BRANCH in names else TagSet()

    def holds(self, field: Field, tag: str) -> bool:
        if field == FLAT:
            return tag in self.flat or leaf_of(tag) in self.flat
        return tag in self.trees[field]

    def write_tree(self, packet: Packet, field: Field, tags: TagSet) -> None:
        """Makes the list hold just `tags`. An item that stays keeps its place and its spelling."""
        held = self.trees[field]
        if field != ACDSEE:
            items = [item for item in self._items(field) if self._tree_tag(field, item) in tags]
            packet.set_items(field, items + [_joined(tag, _SEPARATORS[field]) for tag in tags - held])
        elif tags != held:
            paths = (
                [name.replace(_BAR, SEPARATOR) for name in split_path(tag)] for tag in (held & tags) | tags
            )
            packet.set_text(field, acdsee.categories_text(paths))

    def flat_items(self, *, keep: TagSet, add: TagSet, drop: TagSet) -> list[str]:
        """The flat list without the names of `drop` that `keep` does not need, with the leaves of `add`."""
        needed = [name for tag in keep for name in names_in(tag)]
        unneeded = (drop | (name for tag in drop for name in names_in(tag))) - needed
        items = [item for item in self._items(FLAT) if self._flat_tag(item) not in unneeded]
        present = TagSet(map(self._flat_tag, items))
        return items + list(TagSet(split_path(tag)[-1] for tag in add - present) - present)

    def _items(self, field: Field) -> list[str]:
        return [item for item in self._properties.get(field.key, []) if item.strip()]

    @cached_property
    def _names_in_trees(self) -> TagSet:
        return TagSet(name for tree in self.trees.values() for tag in tree for name in names_in(tag))

    @cached_property
    def _by_slashes(self) -> dict[str, str]:
        return {item.replace("|", "/"): item for item in self._items(LIGHTROOM)}

    def _tree_tag(self, field: Field, item: str) -> str:
        if _SEPARATORS[field] == SEPARATOR:
            return _path(item.split(SEPARATOR))
        if item in self._by_slashes:  # Only Lightroom's list shows that "Music/AC/DC" has two names.
            return self._tree_tag(LIGHTROOM, self._by_slashes[item])
        return _path(name.replace(_SLASH, "/") for name in item.split("/"))

    def _flat_tag(self, item: str) -> str:
        if (name := _path([item])) in self._names_in_trees:
            return name
        slashed = _path(item.split("/"))
        # A slash divides only where another list has that path, since "Frankfurt/Main" is one name.
        if SEPARATOR not in item and any(slashed in tree for tree in self.trees.values()):
            return slashed
        return _path(item.split(SEPARATOR))


def _path(names: Iterable[str]) -> str:
    return SEPARATOR.join(name.strip().replace(SEPARATOR, _BAR) for name in names if name.strip())


def _joined(tag: str, separator: str) -> str:
    return tag if separator == SEPARATOR else tag.replace("/", _SLASH).replace(SEPARATOR, "/")
