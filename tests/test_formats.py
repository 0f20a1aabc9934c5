"""What a release stored must keep opening. Add a folder for a new format; never rewrite an old one."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from d2ia_tf import Dataset, Tagger

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")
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
