import shutil
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub
import pytest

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
    monkeypatch.setattr(
        huggingface_hub, "get_hf_file_metadata", lambda _: SimpleNamespace(size=1_500_800_904)
    )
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
    with pytest.raises(InputError, match="folder is gone"):
        replace(source, checksum="0" * 64).load_backbone()


def test_a_failed_download_says_what_to_do(hub, monkeypatch):
    def no_network(*_):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", no_network)
    with pytest.raises(InputError, match=r"someone/model: .* could not be downloaded .* give a folder"):
        find_pretrained("someone/model")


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
