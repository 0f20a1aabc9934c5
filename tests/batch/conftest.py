import pytest

import d2ia_tf


@pytest.fixture(scope="session")
def tagger(tiny_siglip):
    words = d2ia_tf.tagger_from_words(["cat", "kite", "sea", "Straße", "lamp"], backbone=tiny_siglip)
    words.selector.floor = 0.0  # The backbone is random, so no word is likely.
    return words


@pytest.fixture(scope="session")
def model(tagger, tmp_path_factory):
    tagger.save(path := tmp_path_factory.mktemp("batch") / "words.keras")
    return path
