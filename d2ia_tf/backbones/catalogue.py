"""Which kind of backbone a pretrained model is."""

from d2ia_tf.backbones.backbone import Backbone
from d2ia_tf.backbones.pretrained import Pretrained
from d2ia_tf.backbones.resnet.backbone import ResNet
from d2ia_tf.backbones.siglip.backbone import SigLip
from d2ia_tf.errors import reading


def backbone_of(pretrained: Pretrained, size: int | None = None) -> Backbone:
    """Without a `size`, the backbone's own."""
    with reading(pretrained.name, "a backbone's configuration"):
        return (ResNet if pretrained.is_resnet else SigLip)(pretrained, size)
