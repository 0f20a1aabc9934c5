"""How a data set's features were made, so that a saved model can make the same ones from new photos."""

import base64
import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from d2ia_tf.errors import InputError

if TYPE_CHECKING:
    from d2ia_tf.backbones.backbone import Backbone

# Two processors that fit the same photos round differently, which moves a component by about 0.03%.
_ROUNDING = 0.01


@dataclass(frozen=True, eq=False)
class FeatureSource:
    """A backbone at an image size, then an optional projection.

    `mean` is float32 [backbone width] and `components` is float16 [width, backbone width]. Both are rounded
    on construction, so what is saved is exactly what was used.
    """

    backbone: str
    size: int
    checksum: str
    mean: np.ndarray | None = None
    components: np.ndarray | None = None

    def __post_init__(self) -> None:
        if (self.mean is None) != (self.components is None):
            raise InputError("a projection needs both its mean and its components")
        if self.components is not None:
            object.__setattr__(self, "mean", np.ascontiguousarray(self.mean, "<f4"))
            object.__setattr__(self, "components", np.ascontiguousarray(self.components, "<f2"))

    def matches(self, other: "FeatureSource") -> bool:
        """Whether both give the same features, to rounding. The name does not count, as weights can move."""
        if (self.size, self.checksum) != (other.size, other.checksum):
            return False
        return _is_close(self.mean, other.mean) and _is_close(self.components, other.components)

    def to_config(self) -> dict[str, Any]:
        return {
            "backbone": self.backbone,
            "size": int(self.size),
            "checksum": self.checksum,
            "mean": _encode(self.mean),
            "components": _encode(self.components),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "FeatureSource":
        mean = components = None
        if config["components"] is not None:
            mean = np.frombuffer(base64.b64decode(config["mean"]), "<f4")
            components = np.frombuffer(base64.b64decode(config["components"]), "<f2").reshape(-1, len(mean))
        return cls(config["backbone"], config["size"], config["checksum"], mean, components)

    def project(self, raw: np.ndarray) -> np.ndarray:
        """The backbone's output [..., backbone width] to float32 features [..., width]."""
        raw = np.asarray(raw, np.float32)
        if self.mean is None:
            return raw
        # Unlike a BLAS product, einsum adds in the same order however many rows there are.
        return np.einsum("...r,wr->...w", np.ascontiguousarray(raw - self.mean), self._wide_components)

    def load_backbone(self, override: str | None = None) -> "Backbone":
        """`override` is another name or folder for the same weights."""
        from d2ia_tf.backbones.backbone import (
            Backbone,  # Here, so that reading a data set needs no TensorFlow.
        )

        backbone = Backbone.load(override or self.backbone, self.size)
        if backbone.checksum != self.checksum:
            raise InputError(
                f"{backbone.name}: has other weights (SHA-256 {backbone.checksum[:12]}) than those of "
                f"{self.backbone} that the features were made with ({self.checksum[:12]})"
            )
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
