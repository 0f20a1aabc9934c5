"""k-DPP sampling with weighted semantic paths (Eq. 3), for a batch of images at once."""

import functools
import weakref
from typing import Any

import numpy as np
import tensorflow as tf

from d2ia_tf.dpp.compiling import compiled, use_xla
from d2ia_tf.dpp.draws import draw_places
from d2ia_tf.dpp.randomness import streams
from d2ia_tf.errors import InputError
from d2ia_tf.limits import MAX_CANDIDATES, check_count, check_k
from d2ia_tf.semantics.vocabulary import Vocabulary

_IMAGES_PER_CALL = 4096
_DRAWS_PER_BLOCK = 2560
_MOST_FUSED = 8  # candidates; with more, compiling takes minutes
_samplers: "weakref.WeakKeyDictionary[Vocabulary, Sampler]" = weakref.WeakKeyDictionary()


def candidate_count(k: int, candidates: int | None, tag_count: int) -> int:
    """By default k + 3, which gives the 8 that the authors' code keeps for 5 tags."""
    check_k(k, tag_count)
    if candidates is None:
        return min(k + 3, tag_count)
    check_count("candidates", candidates, k, MAX_CANDIDATES)
    return min(candidates, tag_count)


class Sampler:
    """A vocabulary's tables as tensors, and the graphs traced over them. Get one from `Sampler.of`."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        similarity = vocabulary.similarity(np.float32)
        self._tag_count = len(vocabulary)
        rank = vocabulary.factor.shape[1] + int((~vocabulary.factor.any(axis=1)).sum())
        self._graphs: dict[tuple[Any, ...], Any] = {}
        with tf.init_scope():
            self._rank = tf.constant(rank)
            self._similarity = tf.constant(similarity.ravel())
            # Two tags with one vector never occur together; saying so leaves nothing to rounding.
            self._conflicts = tf.constant((vocabulary.conflicts.toarray() | (similarity > 1 - 1e-6)).ravel())

    @staticmethod
    def of(vocabulary: Vocabulary) -> "Sampler":
        if vocabulary not in _samplers:
            _samplers[vocabulary] = Sampler(vocabulary)
        return _samplers[vocabulary]

    def sample(
        self,
        log_quality: tf.Tensor,
        stream: tf.Tensor,
        k: int,
        candidates: int,
        draws: int,
        fused: bool = False,
    ) -> tf.Tensor:
        """Tags [images, draws, k] in draw order, -1 where a draw ended early."""
        best, tags = tf.math.top_k(log_quality, candidates)
        return tags_at(self.sample_places(best, tags, stream, k, draws, fused), tags)

    def sample_places(
        self,
        log_quality: tf.Tensor,
        tags: tf.Tensor,
        stream: tf.Tensor,
        k: int,
        draws: int,
        fused: bool = False,
    ) -> tf.Tensor:
        """As `sample`, for candidates [images, candidates] sorted best first; gives places among them.

        `fused` has XLA compile just the draws. On a CPU that takes seconds for each batch size, and makes
        them about three times as fast; the transposes and gathers stay outside, where they are faster.
        """
        size = tags.shape[1]
        columns = tf.transpose(tags)
        pairs = columns[:, None] * self._tag_count + columns[None]
        tables = tf.gather(self._similarity, pairs), tf.gather(self._conflicts, pairs)
        graph = _draw_graph(size, k, draws, fused and size <= _MOST_FUSED)
        places = tf.transpose(graph(tf.transpose(log_quality), *tables, self._rank, stream))
        return tf.ensure_shape(places, [tags.shape[0], draws, k])

    def entry_point(self, k: int, candidates: int, draws: int, jit_compile: bool | None = None) -> Any:
        """The compiled function of `sample_subsets`: log qualities, a seed and keys to subsets."""
        block = max(1, _DRAWS_PER_BLOCK // max(draws, 10))

        def whole(log_quality: tf.Tensor, seed: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
            return self.sample(log_quality, streams(seed, keys), k, candidates, draws)

        def in_blocks(log_quality: tf.Tensor, seed: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
            """Blocks of one size fit a CPU's cache, compile once, round alike, and run side by side."""
            images = tf.shape(keys)[0]
            stream = streams(seed, keys)

            def one_block(start: tf.Tensor) -> tf.Tensor:
                rows = tf.minimum(start + tf.range(block), images - 1)
                inputs = tf.gather(log_quality, rows), tf.gather(stream, rows)
                return self.sample(*inputs, k, candidates, draws, fused=jit_compile is None)

            blocks = tf.map_fn(one_block, tf.range(0, images, block), parallel_iterations=16)
            return tf.reshape(blocks, [-1, draws, k])[:images]

        if (key := (k, candidates, draws, jit_compile)) not in self._graphs:
            self._graphs[key] = compiled(
                whole if use_xla(jit_compile) else in_blocks,
                tf.TensorSpec([None, self._tag_count], tf.float32),
                tf.TensorSpec([], tf.int64),
                tf.TensorSpec([None], tf.int64),
                jit_compile=jit_compile,
            )
        return self._graphs[key]


@functools.cache
def _draw_graph(size: int, k: int, draws: int, jit_compile: bool) -> Any:
    return compiled(
        functools.partial(draw_places, k=k, draws=draws),
        tf.TensorSpec([size, None], tf.float32),
        tf.TensorSpec([size, size, None], tf.float32),
        tf.TensorSpec([size, size, None], tf.bool),
        tf.TensorSpec([], tf.int32),
        tf.TensorSpec([None], tf.uint32),
        jit_compile=jit_compile,
    )


def tags_at(places: tf.Tensor, tags: tf.Tensor) -> tf.Tensor:
    """Places [images, ...] among the candidates `tags` [images, candidates] to tags; -1 stays -1."""
    return tf.gather(tf.pad(tags, [[0, 0], [1, 0]], constant_values=-1), places + 1, batch_dims=1)


def sample_subsets(
    vocabulary: Vocabulary,
    log_quality: Any,
    k: int = 5,
    candidates: int | None = None,
    draws: int = 10,
    seed: Any = 0,
    keys: Any = None,
    *,
    jit_compile: bool | None = None,
) -> Any:
    """Draws distinct subsets from each image's k-DPP over its `candidates` best tags (by default k + 3).

    `log_quality` [images, tags] is the log of L's diagonal, and may be -inf. Returns int [images, draws, k]
    in draw order, -1 where a draw ended early. An image's draws depend on the seed and its integer key alone
    (by default, its row). Inside a `tf.function` it takes and gives tensors, and does not check their values.
    """
    candidates = candidate_count(k, candidates, len(vocabulary))
    check_count("draws", draws, 1, 2**20)
    graph = Sampler.of(vocabulary).entry_point(k, candidates, draws, jit_compile)
    if not tf.executing_eagerly():
        keys = tf.range(tf.shape(log_quality)[0]) if keys is None else keys
        return graph(tf.cast(log_quality, tf.float32), tf.cast(seed, tf.int64), tf.cast(keys, tf.int64))

    log_quality = _checked_qualities(np.asarray(log_quality), len(vocabulary))
    keys = np.arange(len(log_quality)) if keys is None else np.asarray(keys)
    if keys.shape != (len(log_quality),) or keys.dtype.kind not in "iu":
        raise InputError(f"keys must be {len(log_quality)} integers; got {keys.dtype} {keys.shape}")
    subsets = np.empty((len(keys), draws, k), np.int32)
    step = max(1, _IMAGES_PER_CALL // -(-draws // 10))
    for rows in (slice(start, start + step) for start in range(0, len(keys), step)):
        subsets[rows] = graph(log_quality[rows], np.int64(seed), keys[rows].astype(np.int64))
    return subsets


def _checked_qualities(log_quality: np.ndarray, tag_count: int) -> np.ndarray:
    if log_quality.ndim != 2 or log_quality.shape[1] != tag_count:
        raise InputError(f"log_quality must be [images, {tag_count}]; got shape {log_quality.shape}")
    if not log_quality.max(initial=0) < np.inf:
        image, tag = np.argwhere(~(log_quality < np.inf))[0]
        raise InputError(
            f"log_quality[{image}, {tag}] is {log_quality[image, tag]}; it must be finite or -inf"
        )
    if log_quality.dtype == np.float32:
        return log_quality
    # The law does not depend on the scale of q, and float32 is finest near 0.
    highest = log_quality.max(axis=1, keepdims=True)
    shifted = np.empty(log_quality.shape, np.float32)
    return np.subtract(log_quality, np.where(highest > -np.inf, highest, 0), out=shifted, casting="same_kind")
