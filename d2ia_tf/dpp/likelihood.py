"""The likelihood of the unconstrained DPP (Eq. 1), at the cost of S's rank instead of the number of tags."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from d2ia_tf.semantics.vocabulary import Vocabulary

_SMALLEST_EIGENVALUE = 1e-10  # keeps the loss finite where L_Y is singular


class Likelihood:
    """For L = sqrt(q) sqrt(q)^T * S with q = exp(logits) and S = Phi Phi^T."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        factor = vocabulary.factor
        self._rank = factor.shape[1]
        with tf.init_scope():
            self._factor = tf.constant(factor)
            self._products = tf.constant((factor[:, :, None] * factor[:, None]).reshape(len(factor), -1))
            self._isolated = tf.constant(~factor.any(axis=1), tf.float32)

    def log_normaliser(self, logits: tf.Tensor) -> tf.Tensor:
        """log det(L + I) = log det(I + Phi^T diag(q) Phi). Its gradient is the marginal kernel's diagonal."""

        @tf.custom_gradient
        def linked(logits: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
            quality = tf.exp(tf.cast(logits, tf.float64))
            dual = tf.reshape(quality @ self._products, [-1, self._rank, self._rank])
            identity = tf.eye(self._rank, batch_shape=tf.shape(logits)[:1], dtype=tf.float64)
            root = tf.linalg.cholesky(dual + identity)

            def gradient(upstream: tf.Tensor) -> tf.Tensor:
                inverse = tf.reshape(tf.linalg.cholesky_solve(root, identity), [-1, self._rank**2])
                marginals = quality * tf.matmul(inverse, self._products, transpose_b=True)
                return upstream[:, None] * tf.cast(marginals, tf.float32)

            return tf.cast(2 * tf.reduce_sum(tf.math.log(tf.linalg.diag_part(root)), 1), tf.float32), gradient

        return linked(logits) + tf.reduce_sum(self._isolated * tf.nn.softplus(logits), axis=1)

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


def log_prob(vocabulary: Vocabulary, logits: np.ndarray, labels: np.ndarray) -> tf.Tensor:
    """Eq. 1 through the whole kernel's eigenvectors: slow, and an independent check of `Likelihood`."""
    import tensorflow_probability as tfp

    root = tf.exp(tf.cast(logits, tf.float64) / 2)
    values, vectors = tf.linalg.eigh(root[:, :, None] * vocabulary.similarity() * root[:, None])
    process = tfp.distributions.DeterminantalPointProcess(tf.maximum(values, 0), vectors)
    return process.log_prob(tf.cast(labels, tf.int32))
