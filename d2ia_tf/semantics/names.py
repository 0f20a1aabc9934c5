"""When two spellings are one tag. A keyword with parents is named by its path: `Places|USA|New York`."""

import functools
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from typing import Any, Self

SEPARATOR = "|"
_NAME = re.compile(r"(?:\[[^\[\]]*\]|\([^()]*\)|[^|])+")  # A bar inside brackets is text.


def clean_tag(text: str) -> str:
    """Lower case, composed accents, single spaces, and none of the invisible marks that pasting leaves."""
    return _tidy(text).lower()


def split_path(tag: str) -> list[str]:
    """Its names exactly as they are written."""
    return _NAME.findall(tag) if SEPARATOR in tag else [tag]


def names_in(tag: str) -> list[str]:
    """From the root down, in their own case."""
    return [name for name in map(_tidy, split_path(tag)) if name]


def is_path(tag: str) -> bool:
    return len(names_in(tag)) > 1


def tidy_tag(text: str) -> str:
    """As `clean_tag`, but in its own case, and with no space around a separator."""
    return SEPARATOR.join(names_in(text))


@functools.lru_cache(maxsize=100_000)
def tag_key(tag: str) -> str:
    """Equal for two spellings of one tag."""
    return tidy_tag(tag).lower()


def leaf_of(tag: str) -> str:
    """The tag's own name, without its parents."""
    return (names_in(tag) or [tag])[-1]


def lineage(tag: str) -> list[str]:
    """`A|B|C` gives `A`, `A|B` and `A|B|C`."""
    return list(itertools.accumulate(names_in(tag), lambda above, name: above + SEPARATOR + name))


def is_under(tag: str, branch: str) -> bool:
    """Whether `tag` is `branch`, or lies below it."""
    return (tag_key(tag) + SEPARATOR).startswith(tag_key(branch) + SEPARATOR)


def may_be_same(first: str, second: str) -> bool:
    """One tag; or a bare word, and a path that ends in it. Two paths with one leaf are different tags."""
    first, second = tag_key(first), tag_key(second)
    return first in (second, leaf_of(second)) or second == leaf_of(first)


def path_edges(tags: Iterable[str]) -> list[tuple[str, str]]:
    """(child, parent) from each path to the nearest of its ancestors that is among `tags`."""
    known = TagSet(tags)
    above = {tag: [upper for upper in lineage(tag)[:-1] if upper in known] for tag in known}
    return [(tag, known.spelling(uppers[-1])) for tag, uppers in above.items() if uppers]


def common_spellings(tags: Iterable[str]) -> dict[str, str]:
    """Maps the key of each tag, and of each of its ancestors, to its most used spelling."""
    uses: Counter[str] = Counter()
    for tag, count in Counter(tags).items():
        uses.update(dict.fromkeys(lineage(tag), count))
    leaves: dict[str, str] = {}
    for tag in sorted(uses, key=lambda tag: (-uses[tag], tag)):
        leaves.setdefault(tag_key(tag), leaf_of(tag))
    return {key: SEPARATOR.join(leaves[upper] for upper in lineage(key)) for key in leaves}


class TagSet(Set[str]):
    """Tags in order, each in the first of its spellings."""

    def __init__(self, tags: Iterable[str] = ()) -> None:
        self._by_key: dict[str, str] = {}
        for tag in tags:
            if key := tag_key(tag):
                self._by_key.setdefault(key, tag)

    def __contains__(self, tag: object) -> bool:
        return isinstance(tag, str) and tag_key(tag) in self._by_key

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_key.values())

    def __len__(self) -> int:
        return len(self._by_key)

    def __repr__(self) -> str:
        return f"TagSet({list(self)})"

    def __or__(self, other: Iterable[Any]) -> Self:
        return type(self)([*self, *other])

    def __and__(self, other: Iterable[Any]) -> Self:
        return self - (self - other)

    def __sub__(self, other: Iterable[Any]) -> Self:
        unwanted = set(map(tag_key, other))
        return type(self)(tag for key, tag in self._by_key.items() if key not in unwanted)

    def spelling(self, tag: str) -> str:
        return self._by_key[tag_key(tag)]

    def meant_by(self, name: str) -> list[str]:
        """The tag of that name or, where there is none, the paths that end in it."""
        if name in self:
            return [self.spelling(name)]
        return list(self._by_ending.get(tag_key(name), ()))

    @functools.cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        endings: dict[str, list[str]] = {}
        for key, tag in self._by_key.items():
            names = split_path(key)
            for start in range(1, len(names)):
                endings.setdefault(SEPARATOR.join(names[start:]), []).append(tag)
        return endings


def _tidy(text: str) -> str:
    visible = text.replace("\u200b", "").replace("\ufeff", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())
