import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.models.scorer import linear_scorer
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.models.word_selector import WordSubsets
from d2ia_tf.research.study.page import read_study
from d2ia_tf.semantics.vocabulary import Vocabulary

MAKE = ["--dataset=zoo.h5", "--model=right.keras", "--against=half.keras", "--k=2"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Six test photos of a and b. With two tags, `right` says a, b and `half` says a, c."""
    folder = tmp_path_factory.mktemp("study")
    vocabulary = Vocabulary.from_hierarchy(list("abcd"))
    names = [f"{number}.png" for number in range(8)]
    splits = ["train"] * 2 + ["test"] * 6
    dataset = Dataset.from_arrays(vocabulary, np.ones((8, 1)), vocabulary.encode(["ab"] * 8), splits, names)
    replace(dataset, photo_folder=str(folder / "gone")).save(folder / "zoo.h5")
    (folder / "photos").mkdir()
    for name in names:
        Image.new("RGB", (8, 8)).save(folder / "photos" / name)
    right, half = [4, 3, -9, -9], [4, -9, 3, -9]
    for name, bias, width in [("right", right, 1), ("twin", right, 1), ("half", half, 1), ("wide", half, 2)]:
        scorer = linear_scorer(np.zeros((width, 4)), np.array(bias), "sigmoid")
        Tagger(scorer, WordSubsets(vocabulary), width, about={"method": name}).save(folder / f"{name}.keras")
    return folder


@pytest.fixture
def study(d2ia, folder, tmp_path, monkeypatch):
    """Runs the command, and gives its status, stdout and stderr."""
    monkeypatch.chdir(folder)
    return lambda *arguments: tuple(vars(d2ia("study", f"--out={tmp_path / 'out'}", *arguments)).values())


def test_a_study_is_made_gains_its_photos_and_is_tallied(study, tmp_path):
    page = tmp_path / "out/study.html"
    status, f1_only, log = study(*MAKE)
    assert (status, page.exists()) == (0, False)
    assert "semantic F1 6 0 6" in " ".join(f1_only.split())
    assert "are no longer in" in log
    assert study(*MAKE, "--images=photos")[:2] == study()[:2] == (0, f1_only)
    assert page.read_text(encoding="utf-8").count("data:image/jpeg") == 6

    answers = [{"question": number, "choice": "left"} for number in range(1, 7)]
    stored = {"kind": "d2ia study answers", "format": 1, "study": read_study(page.parent).id}
    (tmp_path / "r1.json").write_text(json.dumps(stored | {"rater": "r_1", "answers": answers}))
    tally = json.loads(study(tmp_path / "r1.json", "--format=json")[1])
    assert (tally["models"], tally["f1_wins"]) == (["right", "half"], [6, 0])
    assert (tally["human"]["wins"], tally["human"]["consistency"]) == ([3, 3], 50)
    assert r"r\_1 & 3 & 3 & 6 & 100.00\% & 50.00\% \\" in study(tmp_path / "r1.json", "--format=latex")[1]


@pytest.mark.parametrize("absolute", [False, True])
def test_a_photo_outside_the_folder_is_never_embedded(study, folder, tmp_path, absolute):
    dataset, prefix = Dataset.load(folder / "zoo.h5"), folder / "photos" if absolute else "../photos"
    replace(dataset, images=tuple(f"{prefix}/{name}" for name in dataset.images)).save(tmp_path / "out.h5")
    (folder / "empty").mkdir(exist_ok=True)
    status, _, log = study(*MAKE, f"--dataset={tmp_path / 'out.h5'}", "--images=empty")
    assert (status, (tmp_path / "out").exists()) == (2, False)
    assert "photos/" in log and "is not inside" in log


def test_a_key_from_the_first_release_still_tallies(study, tmp_path):
    question = {"image": "1.jpg", "sets": [[["cat", "sky"]] * 2, [["tiger"]]], "f1": [0.3, 0.9], "left": 1}
    about = {"dataset": "zoo", "checksum": "c0ffee", "synthetic": False, "models": ["dia", "d2ia"], "k": 2}
    about |= {"seed": 0, "images": 9, "passed": 1, "questions": [question]}
    key = {"kind": "d2ia study", "format": 1, "id": "c0e282921c99aff5", "study": about}
    answers = {"kind": "d2ia study answers", "format": 1, "study": key["id"], "rater": "r1"}
    (tmp_path / "out").mkdir()
    (tmp_path / "out/study.json").write_text(json.dumps(key))
    (tmp_path / "r1.json").write_text(json.dumps(answers | {"answers": [{"question": 1, "choice": "left"}]}))
    assert json.loads(study(tmp_path / "r1.json", "--format=json")[1])["human"]["wins"] == [0, 1]


def test_with_no_image_to_ask_about_nothing_is_written(study, tmp_path):
    status, shown, log = study(*MAKE, "--against=twin.keras", "--images=photos")
    assert (status, list(tmp_path.iterdir())) == (0, [])
    assert "0 of 6 images pass" in shown
    assert "nothing was written" in log


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "holds no study"),
        (MAKE[:2], "--against is required"),
        ([*MAKE, "r1.json"], "--dataset makes a study"),
        ([*MAKE, "--against=./right.keras"], "are both right.keras"),
        ([*MAKE, "--against=wide.keras"], "wide.keras: the features"),
        ([*MAKE, "--images=nowhere"], "nowhere: no such folder"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(study, tmp_path, arguments, message):
    status, shown, log = study(*arguments)
    assert (status, shown, list(tmp_path.iterdir())) == (2, "", [])
    assert message in log
