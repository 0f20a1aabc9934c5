"""From texts to SigLIP 2's embeddings."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tokenizers import Tokenizer

from d2ia_tf.backbones.pretrained import Pretrained
from d2ia_tf.backbones.siglip.config import TowerConfig
from d2ia_tf.backbones.siglip.towers import TextTower
from d2ia_tf.errors import InputError, reading

_BATCH = 4  # always padded to this, so that rounding cannot make an embedding depend on the other texts


class TextEncoder:
    def __init__(self, pretrained: Pretrained, config: TowerConfig) -> None:
        self._tower = TextTower(pretrained.weights_file(), config)
        with reading(path := pretrained.file("tokenizer.json"), "a tokenizer"):
            tokenizer: Any = Tokenizer.from_str(path.read_text("utf-8"))
            # tokenizers 1 added this step, and transformers holds an environment to the releases before it.
            self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self._padding, self._end = map(self._tokenizer.token_to_id, ("<pad>", "<eos>"))
        if None in (self._padding, self._end):
            raise InputError(f"{path}: is not SigLIP 2's tokenizer, which has <pad> and <eos>")
        tokens = tf.TensorSpec([_BATCH, self._tower.length, config.hidden_size])
        with reading(pretrained.name, "the weights of the model that its configuration describes"):
            self._graph = tf.function(self._tower.embed, autograph=False).get_concrete_function(tokens)

    def token_ids(self, texts: Sequence[str]) -> np.ndarray:
        """The model was trained on lower case, which its tokenizer does not make."""
        token_ids = np.full((len(texts), self._tower.length), self._padding)
        for row, text in zip(token_ids, texts, strict=True):
            encoded = self._tokenizer.encode(text.lower(), add_special_tokens=False).ids
            kept = [token for token in encoded if token not in (self._padding, self._end)][: len(row) - 1]
            row[: len(kept) + 1] = [*kept, self._end]
        return token_ids

    def embed(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        for start in range(0, len(texts), _BATCH):
            batch = list(texts[start : start + _BATCH])
            token_ids = self.token_ids(batch + [""] * (_BATCH - len(batch)))
            embeddings = self._graph(self._tower.look_up(token_ids)).numpy()[: len(batch)]
            yield from embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
