"""A search of a large library, from a fresh process."""

import tempfile
from pathlib import Path

import numpy as np

from d2ia_tf.backbones.cache import open_cache
from d2ia_tf.backbones.embedding import photo_stamp
from d2ia_tf.backbones.feature_source import FeatureSource
from scripts.benchmarks.commands import measure_command
from scripts.benchmarks.photos import use_an_empty_cache

_PHOTOS, _PER_FOLDER = 100_000, 500


def run() -> None:
    """The files are empty and their embeddings random, since a search opens no photo that it knows."""
    with tempfile.TemporaryDirectory() as scratch:
        use_an_empty_cache(Path(scratch, "cache"))
        backbone, random = FeatureSource.of_regions().load_backbone(), np.random.default_rng(0)
        with open_cache(backbone.cache_name()) as cache:
            for number in range(_PHOTOS):
                photo = Path(scratch, "photos", str(number // _PER_FOLDER), f"{number}.jpg")
                photo.parent.mkdir(parents=True, exist_ok=True)
                photo.touch()
                cache.wholes.put(
                    photo_stamp(photo), random.normal(size=backbone.width).astype("<f2").tobytes()
                )
        for title, phrase in [
            ("a first search", "a cat"),
            ("a new phrase", "a puffin"),
            ("the same phrase", "a puffin"),
        ]:
            measure_command(f"{_PHOTOS:,} photos, {title}", scratch, "find", "photos", phrase)
