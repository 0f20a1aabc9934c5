import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from d2ia_tf import Tagger, Vocabulary
from d2ia_tf.backbones.pretrained import DEFAULT_BACKBONE
from d2ia_tf.models.scorer import linear_scorer
from d2ia_tf.models.selectors import HeaviestDraws

PHOTOS = Path(__file__).parents[2] / "docs" / "images"
SMALL_BACKBONE = ["--backbone=timm/resnet18.a1_in1k", "--image-size=64", "--cache=cache"]


def records(result):
    return [json.loads(line) for line in result.out.splitlines()]


@pytest.fixture
def of_features(d2ia):
    """The flags for a sampling tagger with awkward tags, and 70 rows of features."""
    generator = np.random.default_rng(0)
    vocabulary = Vocabulary.from_hierarchy(["=1+1", "<b>", "a, b", "café", "sky"], [("sky", "café")])
    scorer = linear_scorer(generator.normal(size=(3, 5)), np.zeros(5), "sigmoid")
    Tagger(scorer, HeaviestDraws(vocabulary), 3, about={"method": "dia"}).save("model.keras")
    np.save("features.npy", generator.normal(size=(70, 3)))
    return ["tag", "--model=model.keras", "--features=features.npy", "--k=2"]


def test_the_corel5k_tagger_tags_a_folder_and_skips_a_broken_photo(d2ia, downloaded):
    downloaded(DEFAULT_BACKBONE)
    shutil.copytree(PHOTOS, "photos")
    Path("photos/cut.JPG").write_bytes((PHOTOS / "cat.jpg").read_bytes()[:2000])
    outputs = ["--format=jsonl", "--html=gallery.html", "--xmp", "--min-score=0"]
    result = d2ia("tag", "photos", "--model=corel5k", *outputs)
    cat, pavilion = records(result)
    assert result.status == 1 and "Skipped photos/cut.JPG" in result.err
    assert "sky" in pavilion["subsets"][0] and "sky" not in cat["ensemble"] and len(cat["subsets"]) == 3
    assert set(pavilion["ensemble"]) == set(pavilion["scores"]) == set().union(*pavilion["subsets"])
    assert "pavilion.jpg" in Path("gallery.html").read_text("utf-8")
    assert f"d2ia|{cat['ensemble'][0]}" in Path("photos/cat.jpg.xmp").read_text("utf-8")
    assert cat["subsets"] == [["head", "tree", "close-up"], ["head"], ["head", "tree"]]


def test_from_photos_with_keywords_to_a_tagger(d2ia, shared, exiftool, downloaded, monkeypatch):
    downloaded("timm/resnet18.a1_in1k")
    monkeypatch.setattr("nltk.data.path", [str(shared / "data" / "nltk_data")])
    generator = np.random.default_rng(0)
    for name, keywords in (("cat", "kitten,cat"), ("pavilion", "pagoda,temple")):
        Path("photos", name).mkdir(parents=True)
        for number in range(10):
            photo = Image.open(PHOTOS / f"{name}.jpg").rotate(generator.uniform(-15, 15))
            photo.resize((96, 96)).save(f"photos/{name}/{number}.jpg")
        flags = ["-q", "-overwrite_original", "-sep", ",", f"-XMP-dc:Subject={keywords}"]
        subprocess.run([exiftool, *flags, f"photos/{name}"], check=True)

    assert d2ia("hierarchy", "--images=photos", "--out=hierarchy.csv").status == 0
    assert "pagoda,parent,temple" in Path("hierarchy.csv").read_text("utf-8-sig")
    prepared = d2ia(
        "prepare", "--images=photos", "--hierarchy=hierarchy.csv", *SMALL_BACKBONE, "--out=own.h5"
    )
    assert "20 images (18 train, 2 test)" in prepared.out
    assert d2ia("train", "--dataset=own.h5", "--set=epochs=20", "--out=run").status == 0
    (record,) = records(d2ia("tag", PHOTOS / "pavilion.jpg", "--model=run/model.keras", "--format=jsonl"))
    assert record["subsets"][0] == ["pagoda"]


def test_a_result_depends_on_the_seed_and_the_image_alone(d2ia, of_features):
    def subsets(*flags):
        return [record["subsets"] for record in records(d2ia(*of_features, "--format=jsonl", *flags))]

    np.save("reversed.npy", np.load("features.npy")[:2:-1])
    first = subsets()
    assert subsets("--features=reversed.npy") == first[:2:-1]
    assert subsets("--seed=1") != first


def test_formats_agree_and_tags_stay_text(d2ia, of_features):
    found = records(d2ia(*of_features, "--format=jsonl", "--min-score=0.4"))
    assert min(score for record in found for score in record["scores"].values()) >= 0.4
    rows = list(csv.DictReader(io.StringIO(d2ia(*of_features, "--format=csv", "--min-score=0.4").out)))
    assert [row["tags"].rstrip(";") for row in rows] == [
        ";".join(r["ensemble"]).replace("=", "'=") for r in found
    ]
    assert any("'=1+1" in row["tags"] for row in rows)


def test_bad_requests_get_one_message(refused, of_features):
    np.save("wide.npy", np.ones((2, 4)))
    Path("cut.keras").write_bytes(Path("model.keras").read_bytes()[:900])
    assert "wide.npy: has 4 columns, and the model takes 3" in refused(*of_features, "--features=wide.npy")
    assert "k must be a whole number from 1 to 5" in refused(*of_features, "--k=6")
    assert "a dia model has no diversity setting" in refused(*of_features, "--diversity=0.5")
    assert "cut.keras: cannot be read as a Keras model" in refused(*of_features, "--model=cut.keras")
    assert "cannot tag photos" in refused("tag", PHOTOS / "cat.jpg", "--model=model.keras")
    assert "tags are not the 40 of demo" in refused("evaluate", "--dataset=demo", "--model=model.keras")
