"""What a release stored must keep opening. Add a folder for a new format; never rewrite an old one."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import pytest

from d2ia_tf import Dataset, Tagger
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.pretrained import DEFAULT_BACKBONE
from d2ia_tf.backbones.siglip.backbone import SigLip
from d2ia_tf.backbones.tower import Tower

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")
FORMAT_3 = FORMAT_1.with_name("format-3")
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text("utf-8"))


def test_the_data_set_opens_whole():
    dataset = Dataset.load(FORMAT_1 / "synthetic.h5")
    assert dataset.checksum == EXPECTED["checksum"] and dataset.synthetic
    assert dataset.vocabulary.decode(dataset.labels[:3]) == EXPECTED["labels"]


@pytest.mark.parametrize("method", EXPECTED["records"])
def test_each_model_tags_as_it_did(method):
    tagger, features = (
        Tagger.load(FORMAT_1 / f"{method}.keras"),
        Dataset.load(FORMAT_1 / "synthetic.h5").features,
    )
    found = tagger.tag(features[:3], k=2)
    for decision in tagger.decisions:
        found += tagger.tag(features[:1], decision=decision)
    for record, expected in zip(found, EXPECTED["records"][method], strict=True):
        assert record["subsets"] == expected["subsets"]
        assert record["scores"] == pytest.approx(expected["scores"], abs=2e-4)


def test_an_interrupted_run_resumes_to_the_model_that_it_would_have_made(d2ia):
    shutil.copytree(FORMAT_1 / "interrupted-run", "run")
    result = d2ia("train", f"--dataset={FORMAT_1 / 'synthetic.h5'}", *EXPECTED["run_flags"], "--out=run")
    assert result.status == 0 and "Resuming" in result.err
    weights = (Tagger.load(path).get_weights() for path in ("run/model.keras", FORMAT_1 / "dia.keras"))
    for resumed, expected in zip(*weights, strict=True):
        np.testing.assert_allclose(resumed, expected, atol=1e-4)


def test_load_model_needs_no_other_import():
    script = (
        "import sys, d2ia_tf; print(*(d2ia_tf.load_model(path).about['method'] for path in sys.argv[1:]))"
    )
    paths = [FORMAT_1 / f"{method}.keras" for method in EXPECTED["records"]]
    result = subprocess.run(
        [sys.executable, "-c", script, *paths], stdout=subprocess.PIPE, text=True, check=True
    )
    assert result.stdout.split() == list(EXPECTED["records"])


def test_a_newer_format_asks_for_an_upgrade(refused):
    shutil.copy(FORMAT_1 / "synthetic.h5", "new.h5")
    with h5py.File("new.h5", "r+") as file:
        file.attrs["format"] = 9
    with zipfile.ZipFile("new.keras", "w") as archive:
        archive.writestr("config.json", '{"config": {"format": 9}}')
    Path("run.json").write_text('{"format": 9}')
    for name, command in {
        "new.h5": ["train", "--dataset=new.h5", "--out=out"],
        "new.keras": ["evaluate", "--dataset=demo", "--model=new.keras"],
        "run.json": ["train", "--dataset=demo", "--out=."],
    }.items():
        message = refused(*command)
        assert f"{name}: has format 9, and this d2ia-tf reads" in message and message.endswith(
            "upgrade d2ia-tf\n"
        )


def test_a_data_set_of_format_2_opens_with_its_people():
    dataset = Dataset.load(FORMAT_2 / "people.h5")
    assert dataset.synthetic and dataset.images == ("a", "b") and dataset.vocabulary.tags == ("animal", "dog")
    assert dataset.people == ((("dog",), ("dog", "kite")), (("animal",),))
    assert dataset.vocabulary.decode(dataset.labels) == [["animal", "dog"], ["animal"]]
    np.testing.assert_array_equal(dataset.features, np.eye(2))


@pytest.mark.parametrize("name", ["learned", "naming"])
def test_a_tagger_from_words_of_format_2_keeps_its_outputs(name):
    """Made-up weights: of `learn` on top of another learned scorer, and of `everyday`'s kind of scorer."""
    expected = json.loads((FORMAT_2 / f"{name}.json").read_text())
    records = Tagger.load(FORMAT_2 / f"{name}.keras").tag(expected["features"], all_scores=True)
    for record, then in zip(records, expected["records"], strict=True):
        assert record["subsets"] == then["subsets"]
        assert record["scores"] == pytest.approx(then["scores"], rel=1e-3)


def test_a_finished_run_of_format_2_stays_in_the_report_with_its_scores(d2ia):
    shutil.copytree(FORMAT_2 / "finished-run", "run")
    then = json.loads(Path("run/results.json").read_text())["scores"]
    flags = [f"--dataset={FORMAT_1 / 'synthetic.h5'}", "--k=2", "--out=run"]
    assert d2ia("reproduce", *flags, "--methods=dia", "--set=steps=2").status == 0
    now = json.loads(Path("run/results.json").read_text())["scores"]
    assert [row["f1"] for row in now if row["method"] == "d2ia-plus"] == pytest.approx(
        [r["f1"] for r in then]
    )
    again = d2ia("reproduce", *flags, "--methods=d2ia-plus", "--set=hidden_units=4", "--set=epochs=2")
    assert again.status == 0 and "is finished already" in again.err


def test_a_cache_of_format_1_spares_the_backbone(d2ia, downloaded, monkeypatch):
    """That format knew a photo by its path and times, so the fixture's row is pointed at the copy."""
    downloaded(DEFAULT_BACKBONE)
    shutil.copytree(FORMAT_1 / "cache", "old")
    Path("tags.csv").write_text("image,tags\nphoto.png,a\n")
    status = (photo := Path("old/photo.png").resolve()).stat()
    with closing(sqlite3.connect(next(Path("old").glob("*.sqlite")))) as database, database:
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        database.execute("UPDATE features SET photo = ?, stamp = ?", (os.fsencode(photo), stamp))
    flags = ["prepare", "--images=old", "--tags=tags.csv", "--width=0", f"--backbone={DEFAULT_BACKBONE}"]
    assert d2ia(*flags, "--cache=new", "--out=fresh.h5").status == 0
    monkeypatch.delattr(Tower, "__call__")
    assert d2ia(*flags, "--cache=old", "--out=cached.h5").status == 0
    np.testing.assert_allclose(
        *(Dataset.load(f"{name}.h5").features for name in ("fresh", "cached")), atol=1e-3
    )


def test_a_cache_of_format_2_spares_both_towers(tiny_siglip, tmp_path, monkeypatch):
    def embeddings():
        source = FeatureSource.of_regions(tiny_siglip)
        return next(source.features([FORMAT_1 / "cache" / "photo.png"]))[1], source.embed_texts(["kite"])

    fresh = embeddings()
    shutil.copytree(FORMAT_2 / "cache", tmp_path / "features")
    monkeypatch.setenv("D2IA_CACHE", str(tmp_path))
    monkeypatch.delattr(Tower, "__call__")
    monkeypatch.setattr(SigLip, "embed_texts", None)
    for cached, expected in zip(embeddings(), fresh, strict=True):
        np.testing.assert_allclose(cached, expected, atol=0.02)


@pytest.mark.parametrize("name", ["dia", "learned"])
def test_a_model_of_format_3_keeps_its_outputs(name):
    """One that samples, and one of `learn` with made-up weights."""
    expected = json.loads((FORMAT_3 / f"{name}.json").read_text())
    records = Tagger.load(FORMAT_3 / f"{name}.keras").tag(expected["features"], k=2)
    for record, then in zip(records, expected["records"], strict=True):
        assert record["subsets"] == then["subsets"]
        assert record["scores"] == pytest.approx(then["scores"], rel=1e-3)


def test_a_data_set_of_format_3_finds_its_photos_wherever_both_are(tmp_path):
    shutil.copytree(FORMAT_3, tmp_path / "moved")
    dataset = Dataset.load(tmp_path / "moved" / "photos.h5")
    assert dataset.vocabulary.decode(dataset.labels) == [["kite"]]
    assert Path(dataset.photo_folder, *dataset.images) == tmp_path / "moved" / "photos" / "photo.png"


@pytest.mark.parametrize("name", ["critic", "judging"])
def test_a_critic_and_a_judging_scorer_tag_as_they_did(name):
    tagger = Tagger.load(FORMAT_3 / f"{name}.keras")
    features = 0.1 * np.sin(1.7 * np.arange(3 * tagger.feature_count, dtype=np.float32)).reshape(3, -1)
    stored = json.loads((FORMAT_3 / "scorers.json").read_text("utf-8"))[name]
    for record, expected in zip(tagger.tag(features, k=2), stored, strict=True):
        assert record["subsets"] == expected["subsets"] and record["subsets"]
        assert record["scores"] == pytest.approx(expected["scores"], abs=2e-4)
