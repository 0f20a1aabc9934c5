"""A tower's sizes, under the names of transformers' configuration files."""

from dataclasses import dataclass, fields
from typing import Any, Self

from d2ia_tf.errors import InputError


@dataclass(frozen=True)
class TowerConfig:
    """The files leave out whatever equals these defaults, which are the base model's."""

    hidden_size: int = 768
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    layer_norm_eps: float = 1e-6
    hidden_act: str = "gelu_pytorch_tanh"
    image_size: int = 224
    patch_size: int = 16
    max_position_embeddings: int = 64

    def __post_init__(self) -> None:
        if self.hidden_act != TowerConfig.hidden_act:
            raise InputError(f"SigLIP 2's activation is {TowerConfig.hidden_act}, not {self.hidden_act}")

    @classmethod
    def of(cls, config: dict[str, Any]) -> Self:
        return cls(**{field.name: config[field.name] for field in fields(cls) if field.name in config})

    @property
    def grid(self) -> int:
        return self.image_size // self.patch_size
