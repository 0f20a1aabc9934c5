"""Makes a trained tagger small enough to ship; checkpoints/README.md has the whole recipe.

python scripts/ship_tagger.py RUN/model.keras checkpoints/corel5k.keras
"""

import sys

import tensorflow as tf

from d2ia_tf.models.tagger import Tagger


def main(source: str, target: str) -> None:
    tagger = Tagger.load(source)
    for weight in tagger.scorer.trainable_weights:
        # Still float32, but the zeroed half of each number compresses away.
        weight.assign(tf.cast(tf.cast(weight, tf.bfloat16), tf.float32))
    tagger.save(target)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
