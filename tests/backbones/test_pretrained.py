import errno
import json
import os
import shutil
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub
import pytest

from d2ia_tf.backbones import pretrained
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.pretrained import PINNED, SIGLIP2, find_pretrained
from d2ia_tf.errors import InputError


@pytest.fixture
def hub(monkeypatch, tiny_siglip, caplog):
    """A hub that serves the tiny model under any name. Gives each download, with the log as it began."""
    downloads = []

    def download(name, filename, revision):
        downloads.append((name, filename, revision, caplog.text))
        return tiny_siglip / filename

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**10))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return downloads


def test_a_pinned_model_is_fetched_late_at_its_revision_after_its_size_is_told(hub):
    source = FeatureSource.of_regions()
    assert (source.regions, source.embedding_width, hub) == (79, 768, [])
    with pytest.raises(InputError, match="is damaged"):  # The tiny model's weights are not the pinned ones.
        PINNED[SIGLIP2].weights_file()
    ((name, _, revision, log),) = hub
    assert (name, len(revision)) == (SIGLIP2, 40) and "1,501 MB" in log


def test_a_stored_model_cannot_choose_a_download(hub, tiny_siglip):
    source = replace(FeatureSource.of_regions(tiny_siglip), backbone="someone/model")
    with pytest.raises(InputError, match=r"'someone/model'.* will not download unasked.* --backbone"):
        source.load_backbone()
    assert hub == []
    assert source.load_backbone("someone/model").name == "someone/model"


def test_a_folder_that_is_gone_gives_way_to_the_same_pinned_weights(hub, tmp_path):
    source = replace(FeatureSource.of_regions(), backbone=str(tmp_path / "gone"))
    assert source.load_backbone().name == SIGLIP2
    with pytest.raises(InputError, match="folder is not here"):
        replace(source, checksum="0" * 64).load_backbone()


def test_a_stored_model_does_not_say_where_its_backbone_was_and_still_finds_it(
    tiny_siglip, tmp_path, monkeypatch
):
    config = FeatureSource.of_regions(tiny_siglip).to_config()
    assert str(tiny_siglip.parent) not in json.dumps(config)
    monkeypatch.setattr(pretrained, "_folders", {})  # as in a new process
    assert FeatureSource.from_config(config).load_backbone().name == str(tiny_siglip)
    monkeypatch.setenv("D2IA_CACHE", str(tmp_path))  # as for another user
    with pytest.raises(InputError, match=f"^./{tiny_siglip.name}: .* --backbone"):
        FeatureSource.from_config(config).load_backbone()


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (ConnectionError(), "could not be downloaded .* give a folder"),
        (OSError(errno.EROFS, os.strerror(errno.EROFS)), "Read-only.* HF_HOME"),
        (RuntimeError("I/O error: No space left on device (os error 28)"), "No space left.* HF_HOME"),
    ],
)
def test_a_failed_download_names_its_cause(hub, monkeypatch, error, advice):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(InputError, match=f"someone/model.*{advice}"):
        find_pretrained("someone/model")


def test_a_download_without_a_place_is_not_begun(hub, monkeypatch, refused, noise_photo):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9))
    with pytest.raises(InputError, match="takes 1,501 MB, and the disk has 1,000 MB free"):
        PINNED[SIGLIP2].weights_file()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(noise_photo / "hub"))
    message = refused("find", noise_photo, "a phrase that no test has embedded")
    assert f"{noise_photo / 'hub'}: cannot hold" in message and "HF_HOME" in message and hub == []


def test_a_bad_name_is_refused(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor"):
        find_pretrained(tmp_path / "gone")
    with pytest.raises(InputError, match="config.json: no such file"):
        find_pretrained(tmp_path)


def test_weights_are_hashed_once_until_they_change(tiny_siglip, tmp_path, monkeypatch):
    folder = shutil.copytree(tiny_siglip, tmp_path / "model")
    checksum = find_pretrained(folder).checksum
    with monkeypatch.context() as patch:
        patch.delattr("hashlib.file_digest")
        assert find_pretrained(folder).checksum == checksum
    with (folder / "model.safetensors").open("ab") as weights:
        weights.write(b"\0")
    assert find_pretrained(folder).checksum != checksum
