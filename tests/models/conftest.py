import numpy as np
import pytest

from d2ia_tf import Tagger, Vocabulary
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.models.scorer import linear_scorer
from d2ia_tf.models.word_selector import WordSubsets

TAGS = ["animal", "cat", "tiger", "sky", "café", "Places|USA", "Places|USA|New York", "Places|Peru", "=1+1"]
PARENTS = [("cat", "animal"), ("tiger", "cat"), ("Places|USA|New York", "Places|USA")]


@pytest.fixture(scope="session")
def vocabulary():
    return Vocabulary.from_hierarchy(TAGS, PARENTS)


@pytest.fixture(scope="session")
def photo_tagger(tiny_siglip, vocabulary):
    """Random scores of the tiny backbone's regions, and a selector that draws nothing."""
    source = FeatureSource.of_regions(tiny_siglip)
    width = source.regions * source.embedding_width
    kernel = np.random.default_rng(0).normal(0, 0.15, (width, len(vocabulary)))
    scorer = linear_scorer(kernel, np.zeros(len(vocabulary)), "sigmoid")
    return Tagger(scorer, WordSubsets(vocabulary, floor=0.01), width, feature_source=source)
