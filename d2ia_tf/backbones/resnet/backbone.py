"""A timm ResNet behind the backbone interface."""

import functools
import re

import numpy as np
from PIL import Image

from d2ia_tf.backbones.backbone import Backbone
from d2ia_tf.backbones.pretrained import DEFAULT_BACKBONE, Pretrained
from d2ia_tf.backbones.tower import Network
from d2ia_tf.errors import InputError

# The variants with a letter (resnet50d, resnetv2_50) share weight names with these but not their layout.
_ARCHITECTURE = re.compile(r"(wide_)?resnet(?P<depth>18|26|34|50|101|152|200)(_2)?")
_DEFAULT_SIZE, _SMALLEST_SIZE, _LARGEST_SIZE = 224, 32, 1024


class ResNet(Backbone):
    resampling = Image.Resampling.BICUBIC
    engine = "tensorflow"  # The draws of models stored in format 1 turn on the last bit of its features.
    regions = 1

    def __init__(self, pretrained: Pretrained, size: int | None) -> None:
        config = pretrained.config
        if not (architecture := _ARCHITECTURE.fullmatch(config["architecture"])):
            raise InputError(
                f"{pretrained.name}: is a {config['architecture']}, and of timm's models only the plain "
                f"ResNets can be the backbone, such as {DEFAULT_BACKBONE}"
            )
        size = _DEFAULT_SIZE if size is None else size
        if not _SMALLEST_SIZE <= size <= _LARGEST_SIZE:
            raise InputError(f"the image size must be from {_SMALLEST_SIZE} to {_LARGEST_SIZE}, not {size}")
        usual_width = 512 if architecture["depth"] in ("18", "34") else 2048
        super().__init__(pretrained, size, int(config.get("num_features", usual_width)))
        self._mean, self._std = (np.array(config["pretrained_cfg"][key], "f4") for key in ("mean", "std"))

    def image_network(self, dtype: str = "float32") -> Network:
        from d2ia_tf.backbones.resnet.network import embed  # the door to TensorFlow

        return functools.partial(embed, self.pretrained.weights_file(), self._mean, self._std, self.width)
