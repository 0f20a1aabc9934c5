"""How a model's features are made, so that a saved model can make the same ones from new photos."""

import base64
import functools
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from d2ia_tf.backbones import embedding
from d2ia_tf.backbones.backbone import Backbone
from d2ia_tf.backbones.cache import no_cache, open_cache
from d2ia_tf.backbones.catalogue import backbone_of
from d2ia_tf.backbones.embedding import Photo
from d2ia_tf.backbones.pretrained import SIGLIP2, find_pretrained, find_stored_pretrained, stored_name
from d2ia_tf.backbones.tower import Engine
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike

# Two processors that fit the same photos round differently, which moves a component by about 0.03%.
_ROUNDING = 0.01

# A source keeps its backbone for as long as it lives, and sources of the same weights share one.
_kept: "WeakKeyDictionary[FeatureSource, dict[object, Backbone]]" = WeakKeyDictionary()
_shared: WeakValueDictionary[object, Backbone] = WeakValueDictionary()
_finding = threading.Lock()


@dataclass(frozen=True, eq=False)
class FeatureSource:
    """A backbone at an image size: its first `regions` embeddings in one row, then an optional projection.

    `mean` is float32 [backbone width] and `components` is float16 [width, backbone width]. Both are rounded
    on construction, so what is saved is exactly what was used.
    """

    backbone: str
    size: int
    checksum: str
    mean: np.ndarray | None = None
    components: np.ndarray | None = None
    regions: int = 1

    @classmethod
    def of_regions(cls, backbone: PathLike = SIGLIP2) -> "FeatureSource":
        """Every region of a backbone with a text side: unit embeddings, the whole photo's first."""
        network = backbone_of(find_pretrained(backbone))
        if network.regions == 1:
            raise InputError(f"{network.name}: cannot read words; use a backbone that can, such as {SIGLIP2}")
        return cls(network.name, network.size, network.checksum, regions=network.regions)

    @property
    def embedding_width(self) -> int:
        return self.load_backbone().width

    def __post_init__(self) -> None:
        if (self.mean is None) != (self.components is None):
            raise InputError("a projection needs both its mean and its components")
        if self.components is not None:
            object.__setattr__(self, "mean", np.ascontiguousarray(self.mean, "<f4"))
            object.__setattr__(self, "components", np.ascontiguousarray(self.components, "<f2"))

    def matches(self, other: "FeatureSource") -> bool:
        """Whether both give the same features, to rounding. The name does not count, as weights can move."""
        if (self.size, self.checksum, self.regions) != (other.size, other.checksum, other.regions):
            return False
        return _is_close(self.mean, other.mean) and _is_close(self.components, other.components)

    def to_config(self) -> dict[str, Any]:
        return {
            "backbone": stored_name(self.backbone, self.checksum),
            "size": int(self.size),
            "checksum": self.checksum,
            "mean": _encode(self.mean),
            "components": _encode(self.components),
        } | ({"regions": self.regions} if self.regions > 1 else {})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "FeatureSource":
        mean = components = None
        if config["components"] is not None:
            mean = np.frombuffer(base64.b64decode(config["mean"]), "<f4")
            components = np.frombuffer(base64.b64decode(config["components"]), "<f2").reshape(-1, len(mean))
        return cls(
            config["backbone"], config["size"], config["checksum"], mean, components, config.get("regions", 1)
        )

    def project(self, raw: np.ndarray) -> np.ndarray:
        """The backbone's output [..., backbone width] to float32 features [..., width]."""
        raw = np.asarray(raw, np.float32)
        if self.mean is None:
            return raw
        # Unlike a BLAS product, einsum adds in the same order however many rows there are.
        return np.einsum("...r,wr->...w", np.ascontiguousarray(raw - self.mean), self._wide_components)

    def features(
        self,
        photos: Iterable[Photo],
        backbone: PathLike | None = None,
        engine: Engine | None = None,
        precision: str = "auto",
        cached: bool = True,
    ) -> Iterator[tuple[Photo, np.ndarray | InputError]]:
        """Yields each photo in order, with its float32 row or the reason that it cannot be read.

        A photo is a path or the bytes of an image file. `photos` is read only a little ahead, so it may be
        endless.
        """
        network = self.load_backbone(backbone)
        tower = network.tower(engine, precision)
        with open_cache(network.cache_name(engine, precision)) if cached else no_cache() as cache:
            for photo, raw in embedding.embed_photos(network, photos, cache, self.regions, tower):
                yield photo, raw if isinstance(raw, InputError) else self.project(raw)

    def embed_texts(self, texts: Sequence[str], backbone: PathLike | None = None) -> np.ndarray:
        """Unit embeddings, float32 [texts, embedding width], to compare with the photos'."""
        network = self.load_backbone(backbone)
        with open_cache(network.cache_name()) as cache:
            return embedding.embed_texts(network, texts, cache)

    def load_backbone(self, override: PathLike | None = None) -> Backbone:
        """`override` is another name or folder for the same weights."""
        key = override and os.fspath(override)
        with _finding:
            kept = _kept.setdefault(self, {})
            if key not in kept:
                found = self._find_backbone(override)
                kept[key] = _shared.setdefault((found.name, found.cache_name()), found)
            return kept[key]

    def _find_backbone(self, override: PathLike | None) -> Backbone:
        found = (
            find_pretrained(override) if override else find_stored_pretrained(self.backbone, self.checksum)
        )
        if found.checksum != self.checksum:
            raise InputError(
                f"{found.name}: has other weights (SHA-256 {found.checksum[:12]}) than those of "
                f"{self.backbone} that the features were made with ({self.checksum[:12]})"
            )
        backbone = backbone_of(found, self.size)
        if self.regions not in (1, backbone.regions):
            raise InputError(f"{found.name}: has {backbone.regions} regions, not the model's {self.regions}")
        return backbone

    @functools.cached_property
    def _wide_components(self) -> np.ndarray:
        return np.asarray(self.components, np.float32)


def _is_close(ours: np.ndarray | None, theirs: np.ndarray | None) -> bool:
    if ours is None or theirs is None or ours.shape != theirs.shape:
        return ours is theirs
    ours = ours.astype(np.float32)
    return bool((np.linalg.norm(ours - theirs, axis=-1) <= _ROUNDING * np.linalg.norm(ours, axis=-1)).all())


def _encode(array: np.ndarray | None) -> str | None:
    return None if array is None else base64.b64encode(array.tobytes()).decode("ascii")
