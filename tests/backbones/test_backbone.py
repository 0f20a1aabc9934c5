import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from PIL import Image
from safetensors.numpy import save_file

from d2ia_tf.backbones import pretrained
from d2ia_tf.backbones.backbone import BATCH, DEFAULT_BACKBONE, Backbone
from d2ia_tf.errors import InputError

SMALL = "timm/resnet18.a1_in1k"
ROOT = Path(__file__).parents[2]
CAT, PAVILION = ROOT / "docs/images/cat.jpg", ROOT / "docs/images/pavilion.jpg"
IMAGENET_EGYPTIAN_CAT, IMAGENET_SMALL_CATS = 285, {281, 282, 283, 284, 285, 287}


@pytest.fixture(scope="module")
def backbone():
    return Backbone.load(SMALL, 64)


@pytest.fixture
def folder(tmp_path):
    shutil.copyfile(hf_hub_download(SMALL, "config.json"), tmp_path / "config.json")
    shutil.copyfile(hf_hub_download(SMALL, "model.safetensors"), tmp_path / "model.safetensors")
    return tmp_path


def features_of(backbone, photo):
    return next(backbone.features([photo]))[1]


@pytest.mark.parametrize(("name", "width"), [(SMALL, 512), (DEFAULT_BACKBONE, 2048)])
def test_the_models_own_classifier_sees_a_cat(name, width):
    backbone = Backbone.load(name)
    weights = pretrained.load_pretrained(name).weights
    logits = weights["fc.weight"] @ features_of(backbone, CAT) + weights["fc.bias"]
    assert backbone.width == width
    assert logits.argmax() == IMAGENET_EGYPTIAN_CAT
    assert set(np.argsort(-logits)[:3]) <= IMAGENET_SMALL_CATS


def test_features_do_not_depend_on_neighbours_or_position(backbone, tmp_path):
    alone = {photo: features_of(backbone, photo) for photo in (CAT, PAVILION)}
    # Three does not divide the batch, so each photo visits every position.
    photos = [CAT, tmp_path / "gone.jpg", PAVILION] * (BATCH + 1)
    results = list(backbone.features(photos))
    assert [photo for photo, _ in results] == photos
    for photo, result in results:
        if photo in alone:
            assert result.tobytes() == alone[photo].tobytes()
        else:
            assert isinstance(result, InputError) and "gone.jpg" in str(result)
    assert not np.array_equal(alone[CAT], alone[PAVILION])


def test_a_stream_with_nothing_readable(backbone, tmp_path):
    assert list(backbone.features([])) == []
    assert isinstance(features_of(backbone, tmp_path / "gone.jpg"), InputError)


def test_an_endless_stream_is_read_only_a_little_ahead(backbone, tmp_path):
    Image.new("RGB", (1, 900)).save(tmp_path / "sliver.png")
    taken = itertools.count()
    assert next(backbone.features(tmp_path / "sliver.png" for _ in taken))[1].shape == (512,)
    assert next(taken) <= 5 * BATCH


def test_a_folder_gives_the_same_features_as_the_hub(backbone, folder):
    local = Backbone.load(folder, 64)
    assert local.checksum == backbone.checksum
    assert np.array_equal(features_of(local, CAT), features_of(backbone, CAT))


def test_a_cached_model_works_offline(backbone):
    code = f"from d2ia_tf.backbones.pretrained import *; print(load_pretrained({SMALL!r}).checksum)"
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=offline, cwd=ROOT, text=True)
    assert printed.strip() == backbone.checksum


def test_a_failed_download_says_what_to_do(monkeypatch):
    def no_network(*_):
        raise LocalEntryNotFoundError("no connection")

    monkeypatch.setattr(pretrained, "hf_hub_download", no_network)
    with pytest.raises(InputError, match=r"someone/model: .* could not be downloaded .* give a folder"):
        Backbone.load("someone/model")


def test_a_bad_name_or_size_is_refused(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor"):
        Backbone.load(tmp_path / "gone")
    with pytest.raises(InputError, match="config.json: no such file"):
        Backbone.load(tmp_path)
    with pytest.raises(InputError, match="from 32 to 1024, not 0"):
        Backbone.load(SMALL, 0)


def test_other_models_are_refused(folder):
    config = json.loads((folder / "config.json").read_text())
    save_file({"other": np.zeros(1)}, folder / "model.safetensors")
    for written, cause in [
        (config, "cannot be read as the weights of a resnet18"),
        (config | {"architecture": "resnet18d"}, "is a resnet18d"),
        ({"model_type": "resnet"}, "is not a timm model"),
    ]:
        (folder / "config.json").write_text(json.dumps(written))
        with pytest.raises(InputError, match=cause):
            Backbone.load(folder)
