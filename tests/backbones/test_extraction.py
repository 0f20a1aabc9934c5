import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from d2ia_tf.backbones import extraction
from d2ia_tf.backbones.backbone import Backbone
from d2ia_tf.backbones.cache import open_cache
from d2ia_tf.errors import InputError

SMALL = "timm/resnet18.a1_in1k"
TRAIN = np.arange(12) < 9


@pytest.fixture(scope="module")
def backbone():
    return Backbone.load(SMALL, 32)


@pytest.fixture
def photos(tmp_path):
    paths = [tmp_path / f"{row}.bmp" for row in range(12)]
    for row, path in enumerate(paths):
        draw(path, row)
    return paths


@pytest.fixture
def extract(backbone, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(Backbone, "load", lambda *_: backbone)
    monkeypatch.setattr(extraction, "_CHUNK_ROWS", 4)

    def run(width, train=TRAIN):
        cache = tmp_path / "cache"
        return extraction.extract_features(photos, train, backbone=SMALL, size=32, width=width, cache=cache)

    return run


@pytest.fixture
def computed(backbone, monkeypatch):
    """The size of each batch that reaches the network."""
    sizes, run = [], backbone.run
    monkeypatch.setattr(backbone, "run", lambda pixels: sizes.append(len(pixels)) or run(pixels))
    return sizes


def draw(path, seed):
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)).save(path)


def test_the_projection_is_the_pca_of_the_training_rows(extract):
    raw, plain, _ = extract(0)
    features, source, skipped = extract(3)
    assert (raw.shape, plain.components, features.dtype, skipped) == ((12, 512), None, np.float32, {})
    centred = raw - raw[TRAIN].mean(axis=0)
    expected = centred @ np.linalg.svd(centred[TRAIN], full_matrices=False).Vh[:3].T
    np.testing.assert_allclose(np.abs(features), np.abs(expected), atol=0.01)


def test_the_source_gives_a_new_photo_the_same_features(extract, photos):
    features, source, _ = extract(3)
    _, raw = next(source.load_backbone().features([photos[10]]))
    assert np.array_equal(source.project(raw), features[10])


def test_bad_photos_are_listed_and_left_out_of_the_fit(extract, photos):
    photos[1].write_bytes(b"damaged")
    photos[4].unlink()
    features, _, skipped = extract(512)
    assert list(skipped) == [1, 4]
    assert all(photos[row].name in str(error) for row, error in skipped.items())
    assert features.shape == (12, 6)
    assert np.flatnonzero(~features.any(axis=1)).tolist() == [1, 4]


def test_too_little_to_fit_is_refused(extract, photos):
    with pytest.raises(InputError, match="at least 2 readable training photos"):
        extract(3, train=np.arange(12) < 1)
    for photo in photos:
        draw(photo, 0)
    with pytest.raises(InputError, match="look the same"):
        extract(3)


def test_only_a_changed_photo_is_computed_again(extract, photos, computed):
    before = extract(0)[0]
    status = photos[5].stat()
    draw(photos[5], 99)
    os.utime(photos[5], ns=(status.st_atime_ns, status.st_mtime_ns))
    after = extract(0)[0]
    assert computed == [8, 4, 1]
    assert np.flatnonzero((before != after).any(axis=1)).tolist() == [5]


def test_an_interrupted_run_resumes(extract, backbone, computed, monkeypatch):
    run = backbone.run

    def interrupt_second_batch(pixels):
        if computed:
            raise KeyboardInterrupt
        return run(pixels)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(backbone, "run", interrupt_second_batch)
        extract(0)
    assert extract(0)[0].any(axis=1).all()
    assert computed == [8, 4]


def test_the_cache_survives_a_killed_process(tmp_path):
    code = """
import pathlib, sys, numpy
from d2ia_tf.backbones.cache import open_cache
with open_cache(sys.argv[1], "abc", 32) as cache:
    cache.put(pathlib.Path("/a.jpg"), "stamp", numpy.arange(3))
    print(flush=True)
    input()
"""
    command, pipe = [sys.executable, "-c", code, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=Path(__file__).parents[2]) as process:
        process.stdout.readline()
        process.kill()
    with open_cache(tmp_path, "abc", 32) as cache:
        assert cache.get(Path("/a.jpg")).tolist() == [0, 1, 2]
    with open_cache(tmp_path, "abc", 64) as cache:
        assert not cache.has(Path("/a.jpg"), "stamp")


def test_a_damaged_cache_is_named(extract, tmp_path):
    extract(0)
    next((tmp_path / "cache").glob("*.sqlite")).write_bytes(b"damaged" * 100)
    with pytest.raises(InputError, match=r"\.sqlite: .* delete it"):
        extract(0)
