"""SigLIP 2 behind the backbone interface."""

import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from d2ia_tf.backbones.backbone import Backbone, Network
from d2ia_tf.backbones.cache import INT8_STEPS
from d2ia_tf.backbones.pretrained import Pretrained
from d2ia_tf.backbones.quiet import without_stderr
from d2ia_tf.backbones.siglip.config import TowerConfig
from d2ia_tf.backbones.siglip.windows import REGIONS
from d2ia_tf.errors import InputError

if TYPE_CHECKING:
    from d2ia_tf.backbones.siglip.texts import TextEncoder


class SigLip(Backbone):
    resampling = Image.Resampling.BILINEAR
    engine = "quick"
    regions = REGIONS

    def __init__(self, pretrained: Pretrained, size: int | None) -> None:
        self.vision = TowerConfig.of(pretrained.config.get("vision_config", {}))
        self.text = TowerConfig.of(pretrained.config.get("text_config", {}))
        if size not in (None, self.vision.image_size):
            raise InputError(
                f"{pretrained.name}: takes an image size of {self.vision.image_size}, not {size}"
            )
        super().__init__(pretrained, self.vision.image_size, self.vision.hidden_size)
        self._loading = threading.Lock()
        self._text_encoder: TextEncoder | None = None

    def image_network(self) -> Network:
        import tensorflow as tf

        from d2ia_tf.backbones.siglip.towers import ImageTower

        tower = ImageTower(self.pretrained.weights_file(), self.vision)

        def network(pixels: tf.Tensor) -> tf.Tensor:
            whole, windows = tf.split(tower.pool_regions(tower.patch_tokens(pixels)), [1, REGIONS - 1], 1)
            # Rounded as the cache keeps them, so that an exported model sees what `tag` sees.
            sizes = tf.abs(windows)
            steps = tf.round(INT8_STEPS * tf.sqrt(sizes / tf.reduce_max(sizes, -1, keepdims=True)))
            return tf.math.l2_normalize(tf.concat([whole, tf.sign(windows) * steps * steps], 1), -1)

        return network

    def embed_texts(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        with without_stderr():
            from d2ia_tf.backbones.siglip.texts import TextEncoder

        with self._loading:
            self._text_encoder = self._text_encoder or TextEncoder(self.pretrained, self.text)
        return self._text_encoder.embed(texts)
