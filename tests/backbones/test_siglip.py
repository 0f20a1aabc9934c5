import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import load_file, save_file

from d2ia_tf.backbones.cache import pack_regions, unpack_regions
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.siglip.network import ImageTower
from d2ia_tf.backbones.siglip.texts import TextTower
from d2ia_tf.backbones.siglip.windows import window_masks
from d2ia_tf.errors import InputError
from tests.tiny_siglip import write_tiny_siglip

CORNER = 5  # the top left window of side 6


@pytest.fixture(scope="module")
def source(tiny_siglip):
    return FeatureSource.of_regions(tiny_siglip)


def test_the_image_tower_equals_the_reference(siglip2, shared):
    reference = np.load(shared / "reference" / "siglip2.npz")
    backbone = FeatureSource.of_regions(siglip2).load_backbone()
    tower = ImageTower(backbone.pretrained.weights_file(), backbone.vision)
    regions = tower.pool_regions(tower.patch_tokens(reference["pixels"])).numpy()
    np.testing.assert_allclose(regions[:, 0], reference["image_embeddings"], atol=1e-3)
    np.testing.assert_allclose(regions[:, CORNER], reference["corner_embeddings"], atol=1e-3)
    kept = unpack_regions(pack_regions(regions[0]), backbone.width, backbone.regions)
    assert (np.sum(kept * regions[0], axis=1) / np.linalg.norm(regions[0], axis=1))[1:].min() > 0.9998


def test_the_text_tower_equals_the_reference(siglip2, shared):
    reference = np.load(shared / "reference" / "siglip2.npz")
    expected = reference["text_embeddings"]
    found = FeatureSource.of_regions(siglip2).embed_texts([str(text).upper() for text in reference["texts"]])
    np.testing.assert_allclose(found * np.linalg.norm(expected, axis=1, keepdims=True), expected, atol=1e-3)


@pytest.mark.parametrize("grid", [2, 14, 16, 27])
def test_the_windows_are_squares_that_cover_any_grid(grid):
    masks = window_masks(grid).reshape(79, grid, grid)
    assert masks[0].all() and masks[1:5].any(axis=0).all()
    assert (masks.sum(axis=(1, 2)) == masks.any(axis=1).sum(axis=1) ** 2).all() and masks.any(
        axis=(1, 2)
    ).all()
    if grid == 14:
        assert masks.any(axis=1).sum(axis=1).tolist() == [14] + [9] * 4 + [6] * 9 + [4] * 16 + [2] * 49


def test_a_small_window_weighs_its_patches_evenly(source, tmp_path):
    backbone = source.load_backbone()
    weights = load_file(backbone.pretrained.weights_file())
    weights["vision_model.head.probe"] *= -5
    save_file(weights, tmp_path / "other.safetensors")
    tokens = np.random.default_rng(0).normal(size=(backbone.vision.grid**2, backbone.width)).astype("f4")
    (first,), (second,) = (
        ImageTower(file, backbone.vision).pool_regions(tokens)
        for file in (backbone.pretrained.weights_file(), tmp_path / "other.safetensors")
    )
    assert np.isclose(first, second, atol=1e-5).all(axis=1).tolist() == [False] * 14 + [True] * 65


def test_the_converted_towers_agree_with_tensorflow(source, noise_photo):
    def regions(engine, precision="float32"):
        return next(source.features([noise_photo], None, engine, precision))[1].reshape(source.regions, -1)

    exact, converted, rough = regions("tensorflow"), regions("quick"), regions("quick", "int8")
    np.testing.assert_allclose(np.linalg.norm(exact, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(converted[0], exact[0], atol=1e-5)
    assert np.sum(converted * exact, axis=1).min() > 0.9999
    assert np.sum(rough * exact, axis=1).min() > 0.98 and np.abs(rough[0] - exact[0]).max() > 1e-4


def test_the_cache_keeps_what_the_tower_gave(source, noise_photo):
    backbone = source.load_backbone()
    (given,) = backbone.tower()(backbone.decode(noise_photo)[None])
    np.testing.assert_allclose(next(source.features([noise_photo]))[1], given.ravel(), atol=1e-6)


def test_a_text_stands_alone_and_may_be_anything(source):
    texts = ["cat", "", "<eos>", "桜", "word " * 200, "Café", "cafe\u0301", "\ud800"]
    embeddings = source.embed_texts(texts)
    np.testing.assert_allclose(np.linalg.norm(embeddings, axis=1), 1, atol=1e-5)
    assert np.array_equal(embeddings[5], embeddings[6]) and not np.allclose(embeddings[0], embeddings[3])
    assert np.array_equal(next(source.load_backbone().embed_texts(["桜"])), embeddings[3])
    assert source.embed_texts([]).shape == (0, source.embedding_width)


def test_a_known_text_never_reaches_the_tower(source, monkeypatch):
    first = source.embed_texts(["known", "too"])
    monkeypatch.delattr(TextTower, "embed")
    assert np.array_equal(source.embed_texts(["too", "Known"]), first[::-1])


def test_another_size_loads_from_its_configuration(tmp_path):
    backbone = FeatureSource.of_regions(write_tiny_siglip(tmp_path, seed=1, grid=5)).load_backbone()
    assert backbone.image_network()(tf.zeros([2, 20, 20, 3], tf.uint8)).shape == (2, 79, 32)


def test_what_is_not_this_model_is_refused(tiny_siglip, tmp_path):
    folder = shutil.copytree(tiny_siglip, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    for change, cause in [
        ({"model_type": "siglip2"}, "of fixed resolution"),
        ({"vision_config": {"hidden_act": "relu"}}, "activation"),
        ({"text_config": 3}, "configuration"),
    ]:
        (folder / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(InputError, match=cause):
            FeatureSource.of_regions(folder)
