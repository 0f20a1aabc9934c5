"""A shortcut to the semantic F1 of distinct subsets, among an image's few candidates.

The full rule, `PathTable.of_sets`, goes through every tag and path, which each draw of a step cannot afford.
"""

import numpy as np
import tensorflow as tf

from d2ia_tf.semantics.vocabulary import Vocabulary


class DrawScores:
    def __init__(self, vocabulary: Vocabulary) -> None:
        path_table = vocabulary.path_table
        nested = path_table.in_hierarchy[:, None] & path_table.in_hierarchy[None]
        hides = path_table.covers.toarray() & nested & ~np.eye(len(vocabulary), dtype=bool)
        self._tag_count = len(vocabulary)
        with tf.init_scope():
            # Row 0 is for the padding.
            self._path_tags = tf.constant(np.pad(path_table.tags, [(1, 0), (0, 0)]))
            self._path_weights = tf.constant(np.pad(path_table.weights, [(1, 0), (0, 0)]), tf.float32)
            self._count_alone = tf.constant(path_table.count_alone, tf.float32)
            self._hides = tf.constant(hides.ravel())

    def f1(self, places: tf.Tensor, tags: tf.Tensor, true_path_ids: tf.Tensor) -> tf.Tensor:
        """F1 [images, draws] of `places` [images, draws, k] among the candidates `tags` [images, candidates].

        `true_path_ids` [images, paths] are the indices of each image's true paths, padded with -1.
        """
        path_tags = tf.gather(self._path_tags, true_path_ids + 1)
        path_weights = tf.gather(self._path_weights, true_path_ids + 1)
        on_path = tags[:, :, None, None] == path_tags[:, None]
        worth = tf.reduce_max(tf.where(on_path, path_weights[:, None], 0), axis=3)
        drawn = tf.reduce_sum(tf.one_hot(places, tags.shape[1]), axis=2)
        score = tf.reduce_sum(tf.reduce_max(drawn[..., None] * worth[:, None], axis=2), axis=2)

        # A tag that lies on a path brought by another tag of the subset brings none of its own.
        hides = tf.cast(
            tf.gather(self._hides, tags[:, :, None] * self._tag_count + tags[:, None]), tf.float32
        )
        brings = drawn * tf.cast(tf.matmul(drawn, hides) == 0, tf.float32)
        predicted = tf.reduce_sum(brings * tf.gather(self._count_alone, tags)[:, None], axis=2)
        true = tf.reduce_sum(tf.cast(true_path_ids >= 0, tf.float32), axis=1, keepdims=True)
        return tf.math.divide_no_nan(2 * score, predicted + true)
