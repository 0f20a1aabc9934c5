"""SigLIP 2 behind the backbone interface."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from d2ia_tf.backbones.backbone import Backbone
from d2ia_tf.backbones.pretrained import Pretrained
from d2ia_tf.backbones.siglip.config import TowerConfig
from d2ia_tf.backbones.siglip.texts import TextTower
from d2ia_tf.backbones.siglip.windows import REGIONS
from d2ia_tf.backbones.tower import Network
from d2ia_tf.errors import InputError


class SigLip(Backbone):
    resampling = Image.Resampling.BILINEAR
    engine = "quick"
    regions = REGIONS
    has_half = True

    def __init__(self, pretrained: Pretrained, size: int | None) -> None:
        self.vision = TowerConfig.of(pretrained.config.get("vision_config", {}))
        self._text_tower = TextTower(pretrained, TowerConfig.of(pretrained.config.get("text_config", {})))
        if size not in (None, self.vision.image_size):
            raise InputError(
                f"{pretrained.name}: takes an image size of {self.vision.image_size}, not {size}"
            )
        super().__init__(pretrained, self.vision.image_size, self.vision.hidden_size)

    def image_network(self, dtype: str = "float32") -> Network:
        from d2ia_tf.backbones.siglip.network import ImageTower  # the door to TensorFlow

        return ImageTower(self.pretrained.weights_file(), self.vision, dtype)

    def embed_texts(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        return self._text_tower.embed(texts)
