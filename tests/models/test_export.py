import json
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from d2ia_tf import Tagger, export_tagger
from d2ia_tf.models.scorer import linear_scorer
from d2ia_tf.models.selectors import HeaviestDraws

ROOT = Path(__file__).parents[2]
DIA = ROOT / "tests" / "fixtures" / "format-1" / "dia.keras"
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "export.md").read_text("utf-8"), re.DOTALL)


def served_subsets(folder, **inputs):
    tags = tf.saved_model.load(folder).signatures["serving_default"](**inputs)["tags"].numpy()
    return [[[tag.decode() for tag in subset if tag] for subset in image if subset[0]] for image in tags]


@pytest.mark.parametrize(
    ("form", "out", "example", "absent"),
    [("saved-model", "tagger", 0, ["d2ia_tf"]), ("litert", "tagger.tflite", 1, ["d2ia_tf", "tensorflow"])],
)
def test_the_documented_example_runs_without_this_package(
    d2ia, photo_tagger, photos, form, out, example, absent
):
    photo_tagger.save("model.keras")
    Image.open(photos[0]).resize((90, 70)).save("photo.jpg")
    assert (
        d2ia("export", "--model=model.keras", f"--format={form}", f"--out={out}", "--exclude=sky").status == 0
    )
    assert len(EXAMPLES[example].splitlines()) <= 10
    script = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n{EXAMPLES[example]}"
    script += "numbers = [np.array(result[key][0]).tolist() for key in ('scores', 'subsets', 'ensemble')]\n"
    script += "print(json.dumps([card['tags'], *numbers]))"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    names, scores, subsets, ensemble = json.loads(printed[-1])

    (record,) = photo_tagger.tag("photo.jpg", exclude=["sky"], all_scores=True)
    assert printed[0] == str(record["subsets"][0])
    assert [[names[tag] for tag in tags if tag >= 0] for tags in subsets if tags[0] >= 0] == record["subsets"]
    assert [scores[names.index(tag)] for tag in record["scores"]] == pytest.approx(
        [*record["scores"].values()], abs=2e-3
    )
    assert [names[tag] for tag in ensemble if tag >= 0] == record["ensemble"]
    assert form == "saved-model" or zipfile.ZipFile(out).namelist() == ["tagger.json"]


def test_smaller_weights_give_nearly_the_same_scores(photo_tagger, tmp_path, capfd):
    sizes, scores = [], []
    for weights in ("float32", "half", "int8"):
        export_tagger(
            photo_tagger, out := tmp_path / f"{weights}.tflite", "litert", weights=weights, min_score=0.1
        )
        card = json.loads(zipfile.ZipFile(out).read("tagger.json"))
        assert (card["weights"], card["min_score"]) == (weights, 0.1)
        assert card["backbone"]["sha256"] == photo_tagger.feature_source.checksum
        pixels = np.random.default_rng(0).integers(0, 256, (1, card["size"], card["size"], 3), np.uint8)
        sizes.append(out.stat().st_size)
        scores.append(Interpreter(str(out)).get_signature_runner()(pixels=pixels)["scores"])
    assert "unaligned" not in capfd.readouterr().err
    assert sizes[0] > max(sizes[1:]) and np.ptp(scores, axis=0).max() < 0.05


def test_a_sampling_model_of_features_draws_as_tag_does(tmp_path):
    stored, options = Tagger.load(DIA), {"k": 2, "subsets": 4, "seed": 7, "min_score": 0.3}
    tagger = Tagger(stored.scorer, stored.selector, stored.feature_count)
    features = np.random.default_rng(0).normal(size=(50, tagger.feature_count)).astype(np.float32)
    export_tagger(tagger, tmp_path / "served", **options)
    expected = [record["subsets"] for record in tagger.tag(features, **options)]
    assert served_subsets(tmp_path / "served", features=features) == expected
    names = tf.saved_model.load(tmp_path / "served").signatures["vocabulary"]()["tags"].numpy()
    assert tuple(name.decode() for name in names) == tagger.vocabulary.tags


def test_a_sampling_model_of_projected_photos_draws_as_tag_does(photo_tagger, vocabulary, photos, tmp_path):
    random = np.random.default_rng(0)
    projection = {"mean": random.normal(0, 0.1, 32), "components": random.normal(size=(8, 32))}
    source = replace(photo_tagger.feature_source, regions=1, **projection)
    scorer = linear_scorer(random.normal(0, 0.3, (8, len(vocabulary))), np.zeros(len(vocabulary)), "sigmoid")
    Tagger(scorer, HeaviestDraws(vocabulary), 8, feature_source=source).save(tmp_path / "model.keras")
    (tmp_path / "served" / "assets.extra").mkdir(parents=True)
    (tmp_path / "served" / "assets.extra" / "tagger.json").write_text("an earlier export")
    export_tagger(tmp_path / "model.keras", tmp_path / "served", k=2)
    pixels = np.stack([Image.open(photo) for photo in photos])
    expected = [record["subsets"] for record in Tagger.load(tmp_path / "model.keras").tag(photos, k=2)]
    assert served_subsets(tmp_path / "served", pixels=pixels) == expected


def test_what_cannot_be_exported_is_refused_and_nothing_is_overwritten(refused, photos, tmp_path):
    model = f"--model={DIA}"
    assert "LiteRT cannot run the selector HeaviestDraws" in refused(
        "export", model, "--format=litert", "--out=m"
    )
    assert "not an earlier" in refused("export", model, "--format=saved-model", "--out=photos")
    assert "not an earlier" in refused("export", model, "--format=litert", f"--out={photos[0]}")
    assert "--format is required" in refused("export", model, "--out=m")
    with pytest.raises(TypeError, match="untagged"):
        export_tagger(DIA, tmp_path / "m", untagged=True)
