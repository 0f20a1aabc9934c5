"""Tagging photos with the shipped tagger, beside its bare backbone."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from d2ia_tf.backbones.backbone import BATCH
from d2ia_tf.data.dataset import Dataset
from d2ia_tf.tagging.tagger import Tagger

_PHOTO = Path(__file__).parents[2] / "docs" / "images" / "pavilion.jpg"
_PHOTOS, _WARM_UP = 500, 64


def run(dataset: Dataset) -> None:
    tagger = Tagger.load()
    assert tagger.feature_source is not None
    backbone = tagger.feature_source.load_backbone()
    pixels = np.random.default_rng(0).integers(0, 256, (BATCH, backbone.size, backbone.size, 3), np.uint8)

    def bare_rate() -> float:
        backbone.run(pixels)
        started = time.perf_counter()
        for _ in range(25):
            backbone.run(pixels)
        return 25 * BATCH / (time.perf_counter() - started)

    for size in ((640, 427), (6000, 4000)):
        with tempfile.TemporaryDirectory() as folder:
            megabytes = _write_photos(Path(folder), size)
            before = bare_rate()
            for done, _ in enumerate(tagger.stream(folder), 1):
                if done == _WARM_UP:
                    started, early = time.perf_counter(), _peak_megabytes()
            rate = _PHOTOS / (time.perf_counter() - started)
        bare = (before + bare_rate()) / 2
        print(
            f"{size[0]} x {size[1]} JPEGs of {megabytes:.1f} MB: {rate:.1f} photos/s, "
            f"{rate / bare:.0%} of the backbone's {bare:.1f}; "
            f"peak memory {early} MB after {_WARM_UP}, {_peak_megabytes()} MB at the end"
        )


def _write_photos(folder: Path, size: tuple[int, int]) -> float:
    """Copies of one photo, with grain added so that the file is as large as a camera's."""
    smooth = Image.open(_PHOTO).resize(size, Image.Resampling.BICUBIC)
    Image.blend(smooth, Image.effect_noise(size, 40).convert("RGB"), 0.1).save(folder / "0.jpg", quality=92)
    for number in range(1, _WARM_UP + _PHOTOS):
        (folder / f"{number}.jpg").hardlink_to(folder / "0.jpg")
    return (folder / "0.jpg").stat().st_size / 1e6


def _peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
