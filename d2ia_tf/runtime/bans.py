"""The tags that must not be given: those excluded for every image, and those rejected for one photo."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from d2ia_tf.data.readers.words import read_words
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.photos.decisions import read_decisions
from d2ia_tf.runtime.languages import translations
from d2ia_tf.semantics.names import TagSet, lineage, may_be_same

_log = logging.getLogger(__name__)


class Bans:
    """An excluded tag takes all below it along, by their paths and by the model's hierarchy."""

    def __init__(
        self,
        tags: Sequence[str],
        ancestors: Sequence[Sequence[int]],
        exclude: Iterable[str] | PathLike | None,
        quiet: bool = False,
        language: str | None = None,
    ) -> None:
        """In a model of another `language`, a tag's English name bans it too."""
        self._tags, own = tags, TagSet(tags if language else ())
        table = translations(language).items() if language else ()
        self._translated = {english.lower(): word for english, word in table if english not in own}
        self._by_rejection: dict[str, np.ndarray] = {}
        self.excluded = np.zeros(len(tags), bool)
        if names := excluded_names(exclude):
            named = _under(tags, list(map(self._in_its_language, names)), quiet)
            self.excluded = named | [named[list(above)].any() for above in ancestors]

    def of_photo(self, photo: Path) -> np.ndarray:
        try:
            rejected = read_decisions(photo).rejected
        except InputError as error:
            _log.warning("Tags rejected for %s may be given again. %s", photo, error)
            return self.excluded
        for name in set(rejected) - self._by_rejection.keys():
            meant = self._in_its_language(name)
            self._by_rejection[name] = np.flatnonzero([may_be_same(tag, meant) for tag in self._tags])
        banned = self.excluded.copy()
        for name in rejected:
            banned[self._by_rejection[name]] = True
        return banned

    def _in_its_language(self, name: str) -> str:
        return self._translated.get(name.lower(), name)


def excluded_names(exclude: Iterable[str] | PathLike | None) -> list[str]:
    if not isinstance(exclude, str | os.PathLike):
        return [] if exclude is None else list(exclude)
    return read_words(exclude)[0]


def _under(tags: Sequence[str], names: list[str], quiet: bool) -> np.ndarray:
    tree = TagSet(upper for tag in tags for upper in lineage(tag))
    if not quiet and (unknown := [name for name in names if not tree.meant_by(name)]):
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        _log.warning("The model has no such tag to exclude: %s%s", ", ".join(map(repr, unknown[:5])), more)
    branches = TagSet(branch for name in names for branch in tree.meant_by(name))
    return np.array([any(upper in branches for upper in lineage(tag)) for tag in tags])
