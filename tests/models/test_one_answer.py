"""Every way to ask a tagger gives the same answer."""

import itertools
import json
import shutil
import zipfile

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from d2ia_tf import Dataset, evaluate, export_tagger
from d2ia_tf.photos.sidecars import SidecarWriter
from d2ia_tf.review.model import ModelSuggester

# None has tags below it: excluding a tag bans its branch, while rejecting one as too general does not.
BANNABLE = ["tiger", "sky", "café", "Places|Peru", "=1+1"]


def named(subsets):
    return [[tag.decode() for tag in subset if tag] for subset in subsets if subset[0]]


@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 999), bans=st.lists(st.sampled_from(BANNABLE), min_size=1, max_size=3, unique=True)
)
def test_the_command_python_review_and_both_exports_agree(d2ia, photo_tagger, tmp_path, seed, bans):
    """The photo's sidecar rejects the `bans`, and the exports exclude them."""
    shutil.rmtree(folder := tmp_path / "library", ignore_errors=True)
    folder.mkdir()
    blocks = np.random.default_rng(seed).integers(0, 256, (2, 2, 3), np.uint8)
    (image := Image.fromarray(blocks).resize((56, 56))).save(photo := folder / "photo.png")
    if not (model := tmp_path / "model.keras").exists():
        photo_tagger.save(model)
    ((_, row),) = photo_tagger.feature_source.features([photo])
    vocabulary = photo_tagger.vocabulary
    dataset = Dataset.from_arrays(vocabulary, row[None], vocabulary.encode([["sky"]]), ["test"])
    (evaluated,) = evaluate(photo_tagger, dataset, 3, per_image=True)["per_image"]
    assert evaluated["subsets"] == photo_tagger.tag(photo, subsets=5)[0]["subsets"]

    (excluding,) = photo_tagger.tag(photo, exclude=bans)
    SidecarWriter().decide(photo, reject=bans)

    (expected,) = photo_tagger.tag(photo)
    assert expected == excluding and expected["subsets"] and not set(bans) & set(expected["ensemble"])
    printed = json.loads(d2ia("tag", photo, f"--model={model}", "--format=jsonl").out)
    assert printed["subsets"] == expected["subsets"]
    (suggested,) = ModelSuggester(folder, model, None).suggest([photo])
    assert list(suggested) == expected["ensemble"] and suggested == pytest.approx(
        expected["scores"], abs=2e-3
    )

    pixels = np.asarray(image)[None]
    export_tagger(photo_tagger, tmp_path / "saved", exclude=bans)
    served = tf.saved_model.load(tmp_path / "saved").signatures["serving_default"](pixels=pixels)
    assert named(served["tags"].numpy()[0]) == expected["subsets"]
    export_tagger(photo_tagger, lite := tmp_path / "model.tflite", "litert", exclude=bans)
    assert (
        named(Interpreter(str(lite)).get_signature_runner()(pixels=pixels)["tags"][0]) == expected["subsets"]
    )

    files = [lite, *(path for path in (tmp_path / "saved").rglob("*") if path.is_file())]
    stored = b"".join(path.read_bytes() for path in files) + zipfile.ZipFile(lite).read("tagger.json")
    for name in {"café", "Places|Peru", "=1+1"}:  # The short names occur by chance in other words.
        assert (name.encode() in stored) == (name not in bans)


def test_a_stream_reads_only_a_little_ahead_and_takes_bytes(photo_tagger, photos):
    taken = itertools.count()
    endless = (photo.read_bytes() for photo, _ in zip(itertools.cycle(photos), taken))
    records = list(itertools.islice(photo_tagger.stream(endless), len(photos)))
    assert [record["subsets"] for record in records] == [each["subsets"] for each in photo_tagger.tag(photos)]
    assert next(taken) < 100

    rows = itertools.repeat(np.ones(photo_tagger.feature_count, np.float32))
    assert [record["image"] for record in itertools.islice(photo_tagger.stream(rows), 3)] == [0, 1, 2]


def test_a_cache_whose_path_is_not_ascii_serves(d2ia, photo_tagger, photos, tmp_path, monkeypatch):
    """LiteRT cannot open such a path on Windows, so it must never be given one."""

    def from_bytes(self, model_path=None, **options):
        assert model_path is None or str(model_path).isascii()
        start(self, model_path, **options)

    start = Interpreter.__init__
    monkeypatch.setattr(Interpreter, "__init__", from_bytes)
    monkeypatch.setenv("D2IA_CACHE", str(tmp_path / "Jürgen 猫"))
    photo_tagger.save("model.keras")
    printed = json.loads(d2ia("tag", photos[0], "--model=model.keras", "--format=jsonl").out)
    assert printed["subsets"] == photo_tagger.tag(photos[0])[0]["subsets"]
    assert list(tmp_path.glob("Jürgen 猫/converted/tagger-*.graph"))
