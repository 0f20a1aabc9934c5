"""SigLIP 2's towers as frozen TensorFlow operations, on the weights of transformers' files."""

from pathlib import Path

import ml_dtypes  # noqa: F401 (teaches NumPy the bfloat16 that some weight files hold)
import numpy as np
import tensorflow as tf
from safetensors import safe_open

from d2ia_tf.backbones.siglip.config import TowerConfig
from d2ia_tf.backbones.siglip.windows import ATTENDED, window_masks

_MASKED = -1e9


class _Tower:
    """A transformer encoder. Tokens are [rows, width]: each image's or text's `length` rows in turn."""

    prefix: str

    def __init__(self, weights_file: Path, config: TowerConfig, length: int) -> None:
        self.weights_file, self.config, self.length = weights_file, config, length
        self._kernels: dict[str, tf.Variable] = {}

    def _read(self, name: str) -> np.ndarray:
        # Opened for each, so that the file's pages do not stay in memory beside their copies.
        with safe_open(self.weights_file, "numpy") as file:
            return file.get_tensor(f"{self.prefix}.{name}").astype(np.float32, copy=False)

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
        attention = tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True))
        return self._dense(f"{name}.out_proj", self._join_heads(attention @ values))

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
                self._kernels[name] = tf.Variable(weight, trainable=False)
        return tf.nn.bias_add(tf.matmul(rows, self._kernels[name], transpose_b=True), bias)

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


class ImageTower(_Tower):
    prefix = "vision_model"

    def __init__(self, weights_file: Path, config: TowerConfig) -> None:
        super().__init__(weights_file, config, config.grid**2)

    def patch_tokens(self, pixels: tf.Tensor) -> tf.Tensor:
        """From uint8 [images, size, size, 3]."""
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


class TextTower(_Tower):
    prefix = "text_model"

    def __init__(self, weights_file: Path, config: TowerConfig) -> None:
        super().__init__(weights_file, config, config.max_position_embeddings)

    def look_up(self, token_ids: np.ndarray) -> np.ndarray:
        """[texts, length, width], read row by row: the table is half of the file, and a text needs little."""
        used, places = np.unique(token_ids, return_inverse=True)
        with safe_open(self.weights_file, "numpy") as file:
            table = file.get_slice(f"{self.prefix}.embeddings.token_embedding.weight")
            return np.concatenate([table[row : row + 1] for row in used.tolist()]).astype(np.float32)[places]

    def embed(self, tokens: tf.Tensor) -> tf.Tensor:
        """[texts, width]. Padding is attended to, as in training, and the last position stands for all."""
        last = self._encode(tokens)[self.length - 1 :: self.length]
        return self._dense("head", self._norm("final_layer_norm", last))
