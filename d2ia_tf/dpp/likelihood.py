"""The likelihood of the unconstrained DPP (Eq. 1), at the cost of S's rank instead of the number of tags."""

from collections.abc import Callable
from functools import partial

import numpy as np
import tensorflow as tf

from d2ia_tf.semantics.vocabulary import Vocabulary

_SMALLEST_EIGENVALUE = 1e-10  # keeps the loss finite where L_Y is singular
_MOST_QUALITY_IN_FLOAT32 = 1e6  # summed over an image's tags; past it, rounding could swallow the identity


class Likelihood:
    """For L = sqrt(q) sqrt(q)^T * S with q = exp(logits) and S = Phi Phi^T.

    `single_precision` is about three times as fast on a CPU. Its gradient is good to about 1e-5, and to
    5e-4 once qualities reach 1e4, which is plenty for training.
    """

    def __init__(self, vocabulary: Vocabulary, single_precision: bool = False) -> None:
        factor = vocabulary.factor
        self._single_precision = single_precision
        left, right = np.hsplit(np.pad(factor, [(0, 0), (0, factor.shape[1] % 2)]), 2)
        self._half = left.shape[1]
        blocks = [np.einsum("ti,tj->tij", *pair) for pair in ((left, left), (right, left), (right, right))]
        self._isolated = ~factor.any(axis=1)
        with tf.init_scope():
            self._factor = tf.constant(factor)
            self._products = {
                dtype: [tf.constant(block.reshape(len(factor), -1), dtype) for block in blocks]
                for dtype in (tf.float32, tf.float64)
            }

    def log_normaliser(self, logits: tf.Tensor) -> tf.Tensor:
        """log det(L + I) = log det(I + Phi^T diag(q) Phi). Its gradient is the marginal kernel's diagonal."""

        @tf.custom_gradient
        def linked(logits: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
            single, double = (partial(self._with_marginals, logits, dtype) for dtype in self._products)
            if self._single_precision:
                fits = tf.reduce_max(tf.reduce_sum(tf.exp(logits), axis=1)) < _MOST_QUALITY_IN_FLOAT32
                value, marginals = tf.cond(fits, single, double)
            else:
                value, marginals = double()
            return value, lambda upstream: upstream[:, None] * marginals

        if not self._isolated.any():
            return linked(logits)
        return linked(logits) + tf.reduce_sum(tf.where(self._isolated, tf.nn.softplus(logits), 0), axis=1)

    def _with_marginals(self, logits: tf.Tensor, dtype: tf.DType) -> tuple[tf.Tensor, tf.Tensor]:
        """Inverts the dual kernel as 2 x 2 blocks, which skips the mirrored one and is a third faster."""
        quality, products = tf.exp(tf.cast(logits, dtype)), self._products[dtype]
        top, corner, bottom = (tf.reshape(quality @ each, [-1, self._half, self._half]) for each in products)
        first, first_log_det = _inverse_root(top)
        below = tf.matmul(corner, first, transpose_b=True)
        second, second_log_det = _inverse_root(bottom - tf.matmul(below, below, transpose_b=True))
        # The whole inverse root is [[first, 0], [-mixed, second]].
        mixed = second @ (below @ first)
        inner = partial(tf.matmul, transpose_a=True)
        inverse = inner(first, first) + inner(mixed, mixed), inner(second, mixed), inner(second, second)
        of_top, of_corner, of_bottom = (
            tf.matmul(tf.reshape(block, [-1, self._half**2]), each, transpose_b=True)
            for block, each in zip(inverse, products, strict=True)
        )
        marginals = quality * (of_top - 2 * of_corner + of_bottom)
        return tf.cast(first_log_det + second_log_det, tf.float32), tf.cast(marginals, tf.float32)

    def varying_loss(self, logits: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """`loss` without its term -log det(S_Y), which no weight changes."""
        return self.log_normaliser(logits) - tf.reduce_sum(labels * logits, axis=1)

    def loss(self, logits: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """log det(L + I) - log det(L_Y) per image, for 0/1 `labels` [images, tags]."""
        most = tf.maximum(1, tf.cast(tf.reduce_max(tf.reduce_sum(labels, axis=1)), tf.int32))
        present, tags = tf.math.top_k(labels, most)
        rows = tf.gather(self._factor, tags) * tf.cast(present, tf.float64)[:, :, None]
        similarity = tf.linalg.set_diag(tf.matmul(rows, rows, transpose_b=True), tf.ones_like(rows[..., 0]))
        values = tf.maximum(tf.linalg.eigvalsh(similarity), _SMALLEST_EIGENVALUE)
        return self.varying_loss(logits, labels) - tf.cast(tf.reduce_sum(tf.math.log(values), 1), tf.float32)


def _inverse_root(matrices: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The inverse of the Cholesky factor of I + each matrix, and the log determinant of that sum."""
    identity = tf.eye(matrices.shape[-1], dtype=matrices.dtype)
    root = tf.linalg.cholesky(matrices + identity)
    log_det = 2 * tf.reduce_sum(tf.math.log(tf.linalg.diag_part(root)), axis=1)
    return tf.linalg.triangular_solve(root, identity[None]), log_det


def log_prob(vocabulary: Vocabulary, logits: np.ndarray, labels: np.ndarray) -> tf.Tensor:
    """Eq. 1 through the whole kernel's eigenvectors: slow, and an independent check of `Likelihood`."""
    import tensorflow_probability as tfp

    root = tf.exp(tf.cast(logits, tf.float64) / 2)
    values, vectors = tf.linalg.eigh(root[:, :, None] * vocabulary.similarity() * root[:, None])
    process = tfp.distributions.DeterminantalPointProcess(tf.maximum(values, 0), vectors)
    return process.log_prob(tf.cast(labels, tf.int32))
