"""The key of an image's random draws. It comes from the image, not from its name or its place in a batch."""

import hashlib

import numpy as np
import tensorflow as tf
from tensorflow import bitwise

from d2ia_tf.dpp.compiling import repeat
from d2ia_tf.dpp.randomness import streams

_RANKED = 4
_STEPS = 32

# BLAKE2b's initial state and the order of the message's words in each round, from RFC 7693.
_START = np.frombuffer(
    bytes.fromhex(
        "6a09e667f3bcc908 bb67ae8584caa73b 3c6ef372fe94f82b a54ff53a5f1d36f1"
        "510e527fade682d1 9b05688c2b3e6c1f 1f83d9abfb41bd6b 5be0cd19137e2179"
    ),
    ">u8",
).astype(np.uint64)
_ORDERS = (
    "0123456789abcdef ea489fd61c02b753 b8c052fdae367194 7931dcbe265a40f8 905724afe1bc683d 2c6a0b834d75fe19 "
    "c51fed4a0763928b db7ec13950f4862a 6fe9b308c2d714a5 a2847615fb9e3cd0 0123456789abcdef ea489fd61c02b753"
)
_BLOCK_BYTES, _KEY_BYTES = 128, 8


def keys_of_scores(scores: tf.Tensor) -> tf.Tensor:
    """From the best tags and their rough scores, which another processor's rounding seldom changes."""
    best, tags = tf.math.top_k(scores, min(_RANKED, scores.shape[1]))
    parts = tf.concat([tags, tf.cast(tf.round(best * _STEPS), tf.int32)], 1)
    return tf.cast(streams(*tf.unstack(parts, axis=1)), tf.int64)


def keys_of_bytes(features: np.ndarray) -> np.ndarray:
    digests = (hashlib.blake2b(row.tobytes(), digest_size=_KEY_BYTES).digest() for row in features)
    return np.frombuffer(b"".join(digests), "<i8")


def keys_of_bytes_in_graph(features: tf.Tensor) -> tf.Tensor:
    """`keys_of_bytes` for an exported model, which cannot call Python."""
    size = 4 * features.shape[1]
    count = -(-size // _BLOCK_BYTES)
    padded = tf.pad(tf.bitcast(features, tf.int32), [[0, 0], [0, -size % _BLOCK_BYTES // 4]])
    blocks = tf.bitcast(tf.reshape(padded, [-1, count, 16, 2]), tf.uint64)
    lower_rows = np.tile(_START, (count, 1))
    lower_rows[:, 4] ^= np.minimum(np.arange(1, count + 1) * _BLOCK_BYTES, size).astype(np.uint64)
    lower_rows[-1, 6] = ~lower_rows[-1, 6]
    start = _START.copy()
    start[0] ^= np.uint64(0x01010000 + _KEY_BYTES)

    def compress(index: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor]:
        block = tf.gather(blocks, index, axis=1)
        lower = tf.broadcast_to(tf.gather(lower_rows, index), tf.shape(state))
        rows = [state[:, :4], state[:, 4:], lower[:, :4], lower[:, 4:]]
        for order in _ORDERS.split():
            words = tf.gather(block, [int(digit, 16) for digit in order], axis=1)
            rows = _turned(_mixed(rows, words[:, 0:8:2], words[:, 1:8:2]), 1)
            rows = _turned(_mixed(rows, words[:, 8::2], words[:, 9::2]), -1)
        halves = bitwise.bitwise_xor(tf.concat(rows[:2], 1), tf.concat(rows[2:], 1))
        return (bitwise.bitwise_xor(state, halves),)

    (state,) = repeat(count, compress, tf.broadcast_to(start, [tf.shape(features)[0], 8]))
    return tf.bitcast(state[:, 0], tf.int64)


def _mixed(rows: list[tf.Tensor], first: tf.Tensor, second: tf.Tensor) -> list[tf.Tensor]:
    def rotated(one: tf.Tensor, other: tf.Tensor, bits: int) -> tf.Tensor:
        word = bitwise.bitwise_xor(one, other)
        return bitwise.bitwise_or(bitwise.right_shift(word, bits), bitwise.left_shift(word, 64 - bits))

    a, b, c, d = rows
    for words, far, near in ((first, 32, 24), (second, 16, 63)):
        a = a + b + words
        d = rotated(d, a, far)
        c = c + d
        b = rotated(b, c, near)
    return [a, b, c, d]


def _turned(rows: list[tf.Tensor], step: int) -> list[tf.Tensor]:
    return [tf.gather(row, (np.arange(4) + step * place) % 4, axis=1) for place, row in enumerate(rows)]
