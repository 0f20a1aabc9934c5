"""One photo's keywords and decisions, over its files: a JPEG, a raw file, or both."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from d2ia_tf.photos.layers import Layers
from d2ia_tf.photos.twins import twins_of
from d2ia_tf.semantics.names import TagSet


class Shot:
    def __init__(self, photo: Path) -> None:
        self.files = {path: Layers(path) for path in twins_of(photo)}

    @cached_property
    def rejected(self) -> TagSet:
        """A rejection on one file overrules an acceptance on the other, but not the person's own keyword."""
        return self._union("rejected") - (self._union("tags") - self._union("accepted"))

    @property
    def accepted(self) -> TagSet:
        return self._union("accepted") - self.rejected

    @property
    def own(self) -> TagSet:
        return self._union("own") - self.rejected

    @property
    def suggested(self) -> TagSet:
        return self._union("suggested") - self.rejected - self._union("tags")

    @property
    def finished(self) -> bool:
        return any(sidecar.record.finished for layers in self.files.values() for sidecar in layers.ours)

    def _union(self, part: str) -> TagSet:
        parts: Iterable[TagSet] = (getattr(layers, part) for layers in self.files.values())
        return TagSet(tag for tags in parts for tag in tags)
