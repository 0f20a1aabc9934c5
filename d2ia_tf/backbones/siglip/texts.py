"""SigLIP 2's text tower, in NumPy.

A search embeds one phrase in a fresh process. So the weights are read from their file one layer at a time,
which needs neither TensorFlow, nor a conversion, nor much memory.
"""

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from d2ia_tf.backbones.litert import ConversionError
from d2ia_tf.backbones.pretrained import SIGLIP2, Pretrained
from d2ia_tf.backbones.siglip.config import TowerConfig
from d2ia_tf.backbones.siglip.tokens import part_for
from d2ia_tf.backbones.siglip.weights import Weights
from d2ia_tf.errors import InputError, reading

_TEXTS_PER_READING = 32  # of the weights
_LONGEST_PHRASE = 500


class TextTower:
    def __init__(self, pretrained: Pretrained, config: TowerConfig) -> None:
        self._pretrained, self._config = pretrained, config

    def embed(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        """Each text's unit embedding."""
        weights = Weights(self._pretrained.weights_file(), "text_model")
        for start in range(0, len(texts), _TEXTS_PER_READING):
            token_ids = self._token_ids(texts[start : start + _TEXTS_PER_READING])
            with reading(self._pretrained.name, "the weights of the model that its configuration describes"):
                embeddings = self._encode(weights, token_ids)
            yield from (embedding / np.linalg.norm(embedding) for embedding in embeddings)

    @functools.cached_property
    def _whole_tokenizer(self) -> Any:
        with reading(path := self._pretrained.file("tokenizer.json"), "a tokenizer"):
            tokenizer = _tokenizer_of(path.read_text("utf-8"))
        if None in map(tokenizer.token_to_id, ("<pad>", "<eos>")):
            raise InputError(f"{path}: is not SigLIP 2's tokenizer, which has <pad> and <eos>")
        return tokenizer

    def _tokenizer_for(self, texts: Sequence[str]) -> Any:
        if len(texts) == 1 and len(texts[0]) <= _LONGEST_PHRASE and self._pretrained.name == SIGLIP2:
            with suppress(ConversionError, OSError):  # The cache cannot be written.
                return _tokenizer_of(part_for(self._pretrained.file("tokenizer.json"), texts[0].lower()))
        return self._whole_tokenizer

    def _token_ids(self, texts: Sequence[str]) -> np.ndarray:
        """The model was trained on lower case, which its tokenizer does not make."""
        tokenizer = self._tokenizer_for(texts)
        padding, end = map(tokenizer.token_to_id, ("<pad>", "<eos>"))
        token_ids = np.full((len(texts), self._config.max_position_embeddings), padding)
        for row, text in zip(token_ids, texts, strict=True):
            encoded = tokenizer.encode(text.lower(), add_special_tokens=False).ids
            kept = [token for token in encoded if token not in (padding, end)][: len(row) - 1]
            row[: len(kept) + 1] = [*kept, end]
        return token_ids

    def _encode(self, weights: Weights, token_ids: np.ndarray) -> list[np.ndarray]:
        """Each text is multiplied on its own, so that rounding cannot make it depend on the others."""
        texts = weights.rows("embeddings.token_embedding.weight", token_ids)
        texts += weights["embeddings.position_embedding.weight"]
        for index in range(self._config.num_hidden_layers):
            layer = _Layer(weights, f"encoder.layers.{index}.", self._config)
            for tokens in texts:
                tokens += layer.self_attention(layer.norm("layer_norm1", tokens))
                tokens += layer.mlp(layer.norm("layer_norm2", tokens))
        # Padding is attended to, as in training, and the last position stands for the whole text.
        top = _Layer(weights, "", self._config)
        return [top.dense("head", top.norm("final_layer_norm", tokens[-1])) for tokens in texts]


def _tokenizer_of(text: str) -> Any:
    tokenizer: Any = Tokenizer.from_str(text)
    # tokenizers 1 added this step, and transformers holds an environment to the releases before it.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


class _Layer:
    """The operations of a transformer layer on one text's tokens, [length, width]."""

    def __init__(self, weights: Weights, prefix: str, config: TowerConfig) -> None:
        self._read = functools.cache(lambda name: weights[prefix + name])
        self._config = config

    def dense(self, name: str, tokens: np.ndarray) -> np.ndarray:
        return tokens @ self._read(f"{name}.weight").T + self._read(f"{name}.bias")

    def norm(self, name: str, tokens: np.ndarray) -> np.ndarray:
        centred = tokens - tokens.mean(-1, keepdims=True)
        normalised = centred / np.sqrt(centred.var(-1, keepdims=True) + self._config.layer_norm_eps)
        return normalised * self._read(f"{name}.weight") + self._read(f"{name}.bias")

    def self_attention(self, tokens: np.ndarray) -> np.ndarray:
        by_head = (len(tokens), self._config.num_attention_heads, -1)
        queries, keys, values = (
            self.dense(f"self_attn.{part}_proj", tokens).reshape(by_head).swapaxes(0, 1) for part in "qkv"
        )
        logits = queries @ keys.mT * queries.shape[-1] ** -0.5
        attention = np.exp(logits - logits.max(-1, keepdims=True))
        mixed = attention @ values / attention.sum(-1, keepdims=True)
        return self.dense("self_attn.out_proj", mixed.swapaxes(0, 1).reshape(tokens.shape))

    def mlp(self, tokens: np.ndarray) -> np.ndarray:
        x = self.dense("mlp.fc1", tokens)
        gelu = x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))
        return self.dense("mlp.fc2", gelu)
