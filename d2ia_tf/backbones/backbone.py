"""What every backbone offers. Making one is cheap: a tower, and TensorFlow, load when first run."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from d2ia_tf.backbones.pretrained import PINNED, SIGLIP2, Pretrained
from d2ia_tf.backbones.tower import Engine, Network, Tower
from d2ia_tf.errors import InputError
from d2ia_tf.photos.decoding import open_photo


class Backbone(ABC):
    """A frozen network that gives a photo `regions` embeddings of `width`, the whole photo's first."""

    resampling: Image.Resampling
    engine: Engine
    regions: int
    has_half = False  # its network can compute in 16 bits

    def __init__(self, pretrained: Pretrained, size: int, width: int) -> None:
        self.pretrained, self.size, self.width = pretrained, size, width
        self.name, self.checksum = pretrained.name, pretrained.checksum
        self._towers: dict[tuple[Engine, str], Tower] = {}

    @abstractmethod
    def image_network(self, dtype: str = "float32") -> Network:
        """TensorFlow operations from uint8 [images, size, size, 3] to float32 [images, regions, width].

        `dtype` is that of the matrix products.
        """

    def embed_texts(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        """Each text's unit embedding, in the space of the photos'."""
        raise InputError(f"{self.name}: cannot read words; use a backbone that can, such as {SIGLIP2}")

    def cache_name(self, engine: Engine | None = None, precision: str = "auto") -> str:
        """Another engine rounds in its own way, as int8 does, and so has its own file."""
        kind = "int8" if precision == "int8" else engine
        return f"{self.checksum[:16]}-{self.size}px" + ("" if kind in (None, self.engine) else f"-{kind}")

    def decode(self, photo: Path | bytes) -> np.ndarray:
        """The photo is squeezed whole into a square, since a crop would lose tags at its edges."""
        return np.asarray(open_photo(photo, self.size).resize((self.size, self.size), self.resampling))

    def tower(self, engine: Engine | None = None, precision: str = "auto") -> Tower:
        if precision == "half" and not self.has_half:
            raise InputError(f"{self.name}: has no half precision; use --precision=auto")
        # Only for the default backbone has half precision been measured to lose nothing.
        if precision == "auto" and self.checksum != PINNED[SIGLIP2].checksum:
            precision = "float32"
        key = (engine or self.engine, precision)
        return self._towers.setdefault(key, Tower(self, *key))
