import errno
import json
import os

import pytest
from PIL import Image

from d2ia_tf import Tagger
from d2ia_tf.backbones.litert import ConversionError, Converted
from tests.processes import without_tensorflow


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_alike(found, expected):
    assert [record["subsets"] for record in found] == [record["subsets"] for record in expected]
    for one, other in zip(found, expected, strict=True):
        assert one["scores"] == pytest.approx(other["scores"], abs=2e-4)


def test_a_used_model_tags_new_photos_without_tensorflow_until_it_changes(
    d2ia, photo_tagger, photos, tmp_path, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # batches side by side
    for number in range(9):
        Image.new("RGB", (9, 9), (28 * number, 0, 99)).save(tmp_path / "photos" / f"plain-{number}.png")
    photo_tagger.save(model := tmp_path / "model.keras")
    command = ["tag", tmp_path / "photos", f"--model={model}", "--format=jsonl"]
    first = d2ia(*command)
    assert "Converting the model" in first.err
    assert_alike(records(first.out), photo_tagger.tag(tmp_path / "photos"))

    Image.new("RGB", (80, 60), "teal").save(tmp_path / "photos" / "new.png")
    found = records(without_tensorflow(*command, "--exclude=cat", "--min-score=0.2"))
    assert_alike(found, photo_tagger.tag(tmp_path / "photos", exclude=["cat"], min_score=0.2))

    changed = Tagger.load(model)
    changed.set_weights([-weights for weights in changed.get_weights()])
    changed.save(model)
    assert_alike(records(d2ia(*command).out), changed.tag(tmp_path / "photos"))


def test_known_words_need_no_tensorflow(d2ia, tiny_siglip, photos, tmp_path, shared, monkeypatch):
    monkeypatch.setenv("NLTK_DATA", str(shared / "data" / "nltk_data"))  # or each run tries to download it
    (words := tmp_path / "words.txt").write_text("cat\nsky\n")
    command = ["tag", photos[0], f"--backbone={tiny_siglip}", "--all-scores", "--format=jsonl"]
    first = records(d2ia(*command, f"--words={words}").out)
    assert set(first[0]["scores"]) == {"cat", "sky"}
    assert records(without_tensorflow(*command, "--words=cat,sky")) == first


def test_flags_that_contradict_are_refused(refused, photos):
    assert "either --words or --model" in refused("tag", photos[0], "--words=a,b", "--model=corel5k")
    assert "--hierarchy needs --words" in refused("tag", photos[0], "--hierarchy=own.csv")
    assert "--untagged needs photos" in refused("tag", "--features=own.npy", "--model=corel5k", "--untagged")
    assert "gone.keras: no such file" in refused("tag", photos[0], "--model=gone.keras")


def test_a_damaged_conversion_is_made_again_and_old_ones_go(tmp_path, monkeypatch):
    monkeypatch.setenv("D2IA_CACHE", str(tmp_path))
    converted = Converted("kind", "key", keep=2)
    assert converted.path(lambda: b"first", {"tags": ["cat"]}).read_bytes() == b"first"
    assert converted.path(lambda: b"second").read_bytes() == b"first" and converted.note() == {
        "tags": ["cat"]
    }
    for suffix, old, new in ((".json", b"cat", b"bat"), (".graph", b"again", b"\0")):
        (path,) = tmp_path.glob(f"converted/*{suffix}")
        path.write_bytes(path.read_bytes().replace(old, new))
        assert converted.note() is None and converted.path(lambda: b"again").read_bytes() == b"again"
    for key in range(3):
        Converted("kind", key, keep=2).path(lambda: b"other")
    assert len(list(tmp_path.glob("converted/*.graph"))) == 2


@pytest.mark.parametrize("error", [ConversionError("no such op"), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_conversion_is_not_tried_again_for_a_week(
    d2ia, photo_tagger, photos, tmp_path, monkeypatch, error
):
    tries = []

    def fail(*_):
        tries.append(1)
        raise error

    monkeypatch.setattr(Tagger, "answer_in_litert", fail)
    photo_tagger.save(tmp_path / "model.keras")
    command = ["tag", photos[0], "--model=model.keras", "--format=jsonl", f"--k={len(error.args)}"]
    first, second = d2ia(*command), d2ia(*command)
    assert (first.status, first.out, len(tries)) == (0, second.out, 1) and error.args[-1] in second.err
    os.utime(second.err.split("to retry, delete ")[1].split(")")[0], (0, 0))
    assert d2ia(*command).out == first.out and len(tries) == 2
