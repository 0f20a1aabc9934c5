import numpy as np
import pytest
from PIL import Image

from d2ia_tf.backbones import extraction
from d2ia_tf.errors import InputError

TRAIN = np.arange(12) < 9


@pytest.fixture
def photos(tmp_path):
    paths = [tmp_path / f"{row}.bmp" for row in range(12)]
    for row, path in enumerate(paths):
        draw(path, row)
    return paths


@pytest.fixture
def extract(tiny_siglip, photos, monkeypatch):
    monkeypatch.setattr(extraction, "_CHUNK_ROWS", 4)

    def run(width, train=TRAIN, cache=None):
        return extraction.extract_features(
            photos, train, backbone=tiny_siglip, size=None, width=width, cache=cache
        )

    return run


def draw(path, seed):
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)).save(path)


def test_the_projection_is_the_pca_of_the_training_rows(extract):
    raw, plain, _ = extract(0)
    features, source, skipped = extract(3)
    assert (raw.shape, plain.components, features.dtype, skipped) == ((12, 32), None, np.float32, {})
    centred = raw - raw[TRAIN].mean(axis=0)
    expected = centred @ np.linalg.svd(centred[TRAIN], full_matrices=False).Vh[:3].T
    np.testing.assert_allclose(np.abs(features), np.abs(expected), atol=0.002)


def test_the_source_gives_a_new_photo_the_same_features(extract, photos):
    features, source, _ = extract(3)
    assert np.array_equal(next(source.features([photos[10]]))[1], features[10])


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


def test_a_damaged_cache_is_named(extract, tmp_path):
    extract(0, cache=tmp_path / "cache")
    next((tmp_path / "cache").glob("*.sqlite")).write_bytes(b"damaged" * 100)
    with pytest.raises(InputError, match=r"\.sqlite: .* delete it"):
        extract(0, cache=tmp_path / "cache")
