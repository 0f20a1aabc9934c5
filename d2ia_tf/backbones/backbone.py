"""What every backbone offers. Making one is cheap: a tower, and TensorFlow, load when first run."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from d2ia_tf.backbones.pretrained import SIGLIP2, Pretrained
from d2ia_tf.errors import InputError, reading
from d2ia_tf.photos.decoding import open_photo

if TYPE_CHECKING:
    import tensorflow as tf

Network = Callable[["tf.Tensor"], "tf.Tensor"]


class Backbone(ABC):
    """A frozen network that gives a photo `regions` embeddings of `width`, the whole photo's first."""

    resampling: Image.Resampling
    batch: int
    regions: int

    def __init__(self, pretrained: Pretrained, size: int, width: int) -> None:
        self.pretrained, self.size, self.width = pretrained, size, width
        self.name, self.checksum = pretrained.name, pretrained.checksum
        self._loading = threading.Lock()
        self._tower: Any = None

    @abstractmethod
    def image_network(self) -> Network:
        """TensorFlow operations from uint8 [images, size, size, 3] to float32 [images, regions, width]."""

    def embed_texts(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        """Each text's unit embedding, in the space of the photos'."""
        raise InputError(f"{self.name}: cannot read words; use a backbone that can, such as {SIGLIP2}")

    @property
    def cache_name(self) -> str:
        return f"{self.checksum[:16]}-{self.size}px"

    def decode(self, photo: Path) -> np.ndarray:
        """The photo is squeezed whole into a square, since a crop would lose tags at its edges."""
        return np.asarray(open_photo(photo, self.size).resize((self.size, self.size), self.resampling))

    def run(self, pixels: np.ndarray) -> np.ndarray:
        """The bare image tower, on at most `batch` images."""
        with self._loading:
            self._tower = self._tower or self._trace()
        # One shape means one choice of kernels, so a photo's embeddings do not depend on its batch.
        padded = np.zeros((self.batch, self.size, self.size, 3), np.uint8)
        padded[: len(pixels)] = pixels
        return self._tower(padded).numpy()[: len(pixels)]

    def _trace(self) -> Any:
        import tensorflow as tf

        pixels = tf.TensorSpec([self.batch, self.size, self.size, 3], tf.uint8)
        with reading(self.name, "the weights of the model that its configuration describes"):
            return tf.function(self.image_network(), autograph=False).get_concrete_function(pixels)
