import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from d2ia_tf.backbones.cache import open_cache
from d2ia_tf.backbones.catalogue import backbone_of
from d2ia_tf.backbones.embedding import embed_photos
from d2ia_tf.backbones.pretrained import DEFAULT_BACKBONE, PINNED, find_pretrained
from d2ia_tf.errors import InputError

SMALL = "timm/resnet18.a1_in1k"
ROOT = Path(__file__).parents[2]
CAT, PAVILION = ROOT / "docs/images/cat.jpg", ROOT / "docs/images/pavilion.jpg"
IMAGENET_EGYPTIAN_CAT, IMAGENET_SMALL_CATS = 285, {281, 282, 283, 284, 285, 287}


@pytest.fixture(scope="module")
def backbone(downloaded):
    return load(downloaded(SMALL), 64)


@pytest.fixture
def folder(downloaded, tmp_path):
    for name in ("config.json", "model.safetensors"):
        shutil.copyfile(PINNED[downloaded(SMALL)].file(name), tmp_path / name)
    return tmp_path


def load(name, size=None):
    return backbone_of(find_pretrained(name), size)


def features_of(backbone, *photos):
    return np.array([backbone.tower()(backbone.decode(photo)[None])[0, 0] for photo in photos])


@pytest.mark.parametrize(("name", "width"), [(SMALL, 512), (DEFAULT_BACKBONE, 2048)])
def test_the_models_own_classifier_sees_a_cat(downloaded, name, width):
    backbone = load(downloaded(name))
    weights = load_file(backbone.pretrained.weights_file())
    logits = weights["fc.weight"] @ features_of(backbone, CAT)[0] + weights["fc.bias"]
    assert backbone.width == width
    assert logits.argmax() == IMAGENET_EGYPTIAN_CAT
    assert set(np.argsort(-logits)[:3]) <= IMAGENET_SMALL_CATS


def test_features_do_not_depend_on_neighbours_or_position(backbone, tmp_path):
    def rows(name, *photos):
        with open_cache(name, tmp_path) as cache:
            return [row for _, row in embed_photos(backbone, photos, cache)]

    (cat,), (pavilion,) = rows("cat", CAT), rows("pavilion", PAVILION)
    assert np.array_equal(rows("both", *[PAVILION, CAT] * 4), [pavilion, cat] * 4)
    assert not np.array_equal(cat, pavilion)


def test_a_folder_gives_the_same_features_as_the_pinned_name(backbone, folder):
    local = load(folder, 64)
    assert local.checksum == backbone.checksum
    assert np.array_equal(features_of(local, CAT), features_of(backbone, CAT))


def test_a_bad_size_or_words_are_refused():
    with pytest.raises(InputError, match="from 32 to 1024, not 0"):
        load(SMALL, 0)
    with pytest.raises(InputError, match="cannot read words"):
        load(SMALL).embed_texts(["cat"])


def test_other_models_are_refused(folder):
    config = json.loads((folder / "config.json").read_text())
    save_file({"other": np.zeros(1)}, folder / "model.safetensors")
    for written, cause in [
        (config, "cannot be read as the weights"),
        (config | {"architecture": "resnet18d"}, "is a resnet18d"),
        ({"model_type": "resnet"}, "is not a timm model"),
    ]:
        (folder / "config.json").write_text(json.dumps(written))
        with pytest.raises(InputError, match=cause):
            features_of(load(folder), CAT)
