"""SigLIP 2's image tower as frozen TensorFlow operations."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from d2ia_tf.backbones.cache import INT8_STEPS
from d2ia_tf.backbones.siglip.config import TowerConfig
from d2ia_tf.backbones.siglip.weights import Weights
from d2ia_tf.backbones.siglip.windows import ATTENDED, REGIONS, window_masks

_MASKED = -1e9


class ImageTower:
    """A vision transformer. Tokens are [rows, width]: each image's `length` rows in turn.

    The matrix products are in `dtype`. Sums over layers, norms and softmaxes are always in float32.
    """

    def __init__(self, weights_file: Path, config: TowerConfig, dtype: str = "float32") -> None:
        self.config, self.length, self.dtype = config, config.grid**2, tf.as_dtype(dtype)
        self._read = Weights(weights_file, "vision_model").__getitem__
        self._kernels: dict[str, tf.Variable] = {}

    def __call__(self, pixels: tf.Tensor) -> tf.Tensor:
        """From uint8 [images, size, size, 3] to unit embeddings [images, regions, width]."""
        whole, windows = tf.split(self.pool_regions(self.patch_tokens(pixels)), [1, REGIONS - 1], 1)
        # Rounded as the cache keeps them, so that an exported model sees what `tag` sees.
        sizes = tf.abs(windows)
        steps = tf.round(INT8_STEPS * tf.sqrt(sizes / tf.reduce_max(sizes, -1, keepdims=True)))
        return tf.math.l2_normalize(tf.concat([whole, tf.sign(windows) * steps * steps], 1), -1)

    def _encode(self, tokens: tf.Tensor) -> tf.Tensor:
        tokens = tf.reshape(tokens, [-1, self.length, self.config.hidden_size])
        tokens += self._read("embeddings.position_embedding.weight")
        tokens = tf.reshape(tokens, [-1, self.config.hidden_size])
        for index in range(self.config.num_hidden_layers):
            layer = f"encoder.layers.{index}"
            tokens += self._self_attention(f"{layer}.self_attn", self._norm(f"{layer}.layer_norm1", tokens))
            tokens += self._mlp(f"{layer}.mlp", self._norm(f"{layer}.layer_norm2", tokens))
        return tokens

    def _self_attention(self, name: str, tokens: tf.Tensor) -> tf.Tensor:
        queries = self._split_heads(self._dense(f"{name}.q_proj", tokens, self._query_scale))
        keys, values = (self._split_heads(self._dense(f"{name}.{part}_proj", tokens)) for part in "kv")
        attention = tf.nn.softmax(self._product(queries, keys, transpose_b=True))
        return self._dense(f"{name}.out_proj", self._join_heads(self._product(attention, values)))

    def _mlp(self, name: str, tokens: tf.Tensor) -> tf.Tensor:
        return self._dense(f"{name}.fc2", tf.nn.gelu(self._dense(f"{name}.fc1", tokens), approximate=True))

    def _norm(self, name: str, tokens: tf.Tensor) -> tf.Tensor:
        centred = tokens - tf.reduce_mean(tokens, -1, keepdims=True)
        variance = tf.reduce_mean(centred * centred, -1, keepdims=True)
        normalised = centred * tf.math.rsqrt(variance + self.config.layer_norm_eps)
        return normalised * self._read(f"{name}.weight") + self._read(f"{name}.bias")

    def _dense(self, name: str, rows: tf.Tensor, scale: float = 1) -> tf.Tensor:
        return self._affine(
            name, rows, scale * self._read(f"{name}.weight"), scale * self._read(f"{name}.bias")
        )

    def _affine(self, name: str, rows: tf.Tensor, weight: np.ndarray, bias: np.ndarray) -> tf.Tensor:
        if name not in self._kernels:
            # Variables, since optimising, saving and converting a graph copy its constants many times over.
            with tf.init_scope():
                self._kernels[name] = tf.Variable(tf.cast(weight, self.dtype), trainable=False)
        return tf.nn.bias_add(self._product(rows, self._kernels[name], transpose_b=True), bias)

    def _product(self, left: tf.Tensor, right: tf.Tensor, transpose_b: bool = False) -> tf.Tensor:
        left, right = tf.cast(left, self.dtype), tf.cast(right, self.dtype)
        return tf.cast(tf.matmul(left, right, transpose_b=transpose_b), tf.float32)

    @property
    def _query_scale(self) -> float:
        return (self.config.hidden_size / self.config.num_attention_heads) ** -0.5

    def _split_heads(self, rows: tf.Tensor) -> tf.Tensor:
        """To [images, heads, length, width of a head]."""
        heads = self.config.num_attention_heads
        split = tf.reshape(rows, [-1, self.length, heads, self.config.hidden_size // heads])
        return tf.transpose(split, [0, 2, 1, 3])

    def _join_heads(self, heads: tf.Tensor) -> tf.Tensor:
        return tf.reshape(tf.transpose(heads, [0, 2, 1, 3]), [-1, self.config.hidden_size])

    def patch_tokens(self, pixels: tf.Tensor) -> tf.Tensor:
        kernel = self._read("embeddings.patch_embedding.weight").transpose(2, 3, 1, 0)
        # Centred in integers, or the converter folds the shift into a bias, where int8's rounding shows.
        scaled = tf.cast(2 * tf.cast(pixels, tf.int32) - 255, tf.float32) / 255
        patches = tf.nn.conv2d(scaled, kernel, self.config.patch_size, "VALID")
        patches = tf.nn.bias_add(patches, self._read("embeddings.patch_embedding.bias"))
        return self._norm("post_layernorm", self._encode(patches))

    def pool_regions(self, tokens: tf.Tensor) -> tf.Tensor:
        """[images, regions, width]. The head on each window's patches in turn."""
        weights, biases = (
            np.split(self._read(f"head.attention.in_proj_{of}"), 3) for of in ("weight", "bias")
        )
        query = self._query_scale * (weights[0] @ self._read("head.probe").ravel() + biases[0])
        # With one query the keys need never be made, and their bias cancels in the softmax.
        heads, width = self.config.num_attention_heads, self.config.hidden_size
        probes = np.einsum("hd,hdw->hw", query.reshape(heads, -1), weights[1].reshape(heads, -1, width))
        logits = tf.reshape(tf.matmul(tokens, probes, transpose_b=True), [-1, 1, self.length, heads])
        values = self._split_heads(self._affine("head.values", tokens, weights[2], biases[2]))
        outside = np.where(window_masks(self.config.grid), 0, _MASKED).astype(np.float32)
        attended = ATTENDED[:, None].astype(np.float32)
        attention = tf.nn.softmax(tf.transpose(logits, [0, 3, 1, 2]) * attended + outside)
        pooled = self._dense("head.attention.out_proj", self._join_heads(attention @ values))
        pooled += self._mlp("head.mlp", self._norm("head.layernorm", pooled))
        return tf.reshape(pooled, [-1, len(outside), self.config.hidden_size])
