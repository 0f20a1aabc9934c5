"""Builds everyday.keras, and reference.npz for `--words`. checkpoints/README.md names the sources.

python -m scripts.everyday SOURCES_DIR checkpoints
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.siglip.windows import window_masks
from d2ia_tf.semantics.vocabulary import Vocabulary
from d2ia_tf.tagging.tagger import Tagger
from d2ia_tf.tagging.word_hierarchy import alike_pairs
from d2ia_tf.tagging.word_reference import Reference, embed_words
from d2ia_tf.tagging.word_scorer import NamingScorer
from d2ia_tf.tagging.word_selector import WordSubsets
from scripts.everyday.hierarchy import parents_of
from scripts.everyday.usage import Usage
from scripts.everyday.words import CHOICES, Words, listed

# These numbers are all that comes from photos: 200 of Flickr8k, none of them in its test split.
FITTED_SHARE, SHARPNESS, SLOPE, SHIFT, REACH = 0.4, 1.44, 0.18, 1.0, 0.36
# The weights of a word's log count, log repeat rate, log distance from the mean word, and prominence.
PREFERENCE, BIAS = (0.615, -0.38, 2.1, -3.4), (0.22, 0.28, 0.72, 0.0)
FLOOR, DEFERENCE, DIVERSITY, ALIKE = 0.18, 0.5, 0.5, 0.8


def attention(grid: int = 14) -> np.ndarray:
    """Each region's share, [regions, 1]. It falls by e for each `REACH` of the side away from the centre."""
    masks = window_masks(grid)
    places = (np.argwhere(np.ones((grid, grid))) + 0.5) / grid - 0.5
    centres = masks @ places / masks.sum(axis=1, keepdims=True)
    weights = np.exp(-np.linalg.norm(centres, axis=1, keepdims=True) / REACH)
    return weights / weights.sum()


def build(words: Words, usage: Usage, source: FeatureSource) -> Tagger:
    embeddings = source.embed_texts([CHOICES["meanings"].get(tag, tag) for tag in words.tags])
    reference = Reference.of(embeddings)
    own = reference.directions(embeddings)
    directions = (1 - FITTED_SHARE) * own + FITTED_SHARE * usage.fitted_directions(own)
    # Still float32, but the zeroed half of each number compresses away.
    directions = tf.cast(tf.cast(directions, tf.bfloat16), tf.float32).numpy()
    distances = np.linalg.norm(embeddings - reference.mean, axis=1)
    traits = np.stack([usage.log_counts(), usage.log_repeats(), np.log(distances), usage.prominence(own)], 1)

    scorer = NamingScorer(
        *directions.shape, reference.spread.shape[1], SLOPE, regions=source.regions, sharpness=SHARPNESS
    )
    scorer.set_weights(
        [directions.T, reference.spread, traits @ BIAS + SHIFT, traits @ PREFERENCE, attention()]
    )
    vocabulary = Vocabulary.from_hierarchy(words.tags, parents_of(words))
    hidden = map(words.tags.index, listed(CHOICES["headings"]))
    selector = WordSubsets(vocabulary, DIVERSITY, hidden, FLOOR, alike_pairs(own, ALIKE), DEFERENCE, True)
    return Tagger(scorer, selector, source.regions * scorer.width, None, source, {"method": "everyday"})


def main(sources: Path, out: Path) -> None:
    words, source = Words.read(sources), FeatureSource.of_regions()
    build(words, Usage.of(words.tags, words.in_captions(sources)), source).save(out / "everyday.keras")
    fixed = words.tags[::5]
    Reference.of(embed_words(source, fixed)).save(out / "reference.npz", source, fixed)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
