import numpy as np
import pytest
from PIL import Image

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


@pytest.fixture
def photos(tmp_path):
    """Six pictures of noise in `photos`, at the tiny backbone's own size."""
    (tmp_path / "photos").mkdir()
    paths = [tmp_path / "photos" / f"{number}.png" for number in range(6)]
    for number, path in enumerate(paths):
        blocks = np.random.default_rng(number).integers(0, 256, (2, 2, 3), np.uint8)
        Image.fromarray(blocks).resize((56, 56)).save(path)
    return paths
