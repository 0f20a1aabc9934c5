"""The paper's data sets from photos. The real photos are not at hand, so these are stand-ins of noise."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from d2ia_tf import Dataset, InputError, Tagger
from d2ia_tf.data.authors.photo_rows import photo_rows

STEMS = {"espgame": "esp", "iaprtc12": "iapr"}


def real_rows(shared, name, split):
    return (shared / f"data/dia/rows/{name}_{split}.txt").read_text().split()


@pytest.fixture
def assets(shared, tmp_path):
    """The authors' files, and row lists in the layout of their sources."""
    shutil.copytree(shared / "data/dia/2017-07", folder := tmp_path / "assets")
    folder.chmod(0o755)
    for split in ("train", "test"):
        (folder / f"esp_{split}_list.txt").write_text("\n".join(real_rows(shared, "espgame", split)))
        first, *rest = real_rows(shared, "iaprtc12", split)
        (folder / f"iapr_{split}_list.txt").write_text("\n".join(["00/1", first, "00/2", *rest]))
        (folder / f"remove_images_{split}.csv").write_text("0,2\n")
    return folder


@pytest.mark.parametrize("name", STEMS)
def test_the_rows_are_the_authors_and_a_changed_list_is_refused(shared, assets, name):
    for split in ("train", "test"):
        assert photo_rows(name, split, assets) == real_rows(shared, name, split)
    with (assets / f"{STEMS[name]}_test_list.txt").open("a") as file:
        file.write("\n99/99")
    with pytest.raises(InputError, match="not the authors' rows"):
        photo_rows(name, "test", assets)


def test_an_archive_becomes_a_data_set_whose_models_tag_photos(
    shared, assets, released, tiny_siglip, d2ia, no_people
):
    picked = {"train": range(0, 17000, 400), "test": range(0, 1900, 400)}
    names = [real_rows(shared, "iaprtc12", split)[row] for split, rows in picked.items() for row in rows]
    for number, name in enumerate(names):
        for kind in ("images", "thumbnails"):
            (path := Path(f"all/iaprtc12/{kind}/{name}.jpg")).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.random.default_rng(number).integers(0, 256, (4, 4, 3), np.uint8)).save(path)
    archive = shutil.make_archive("iaprtc12", "gztar", "all")
    flags = [f"--images={archive}", f"--assets={assets}", f"--backbone={tiny_siglip}", "--width=8"]
    result = d2ia("prepare", "--dataset=iaprtc12", *flags, "--out=new.h5")
    assert result.status == 0 and result.err.count("\n") < 30

    dataset, theirs = Dataset.load("new.h5"), released["iaprtc12"]
    assert dataset.images == tuple(f"iaprtc12/images/{name}.jpg" for name in names)
    labels = np.vstack([theirs.train_labels[picked["train"]], theirs.test_labels[picked["test"]]])
    np.testing.assert_array_equal(dataset.labels.toarray(), labels)
    assert dataset.vocabulary.hierarchy == theirs.vocabulary.hierarchy and len(dataset.rows("test")) == 5

    result = d2ia(
        "reproduce", "--dataset=new.h5", "--methods=dia,learn", "--k=1", "--set=steps=1", "--out=out"
    )
    assert result.status == 0 and "beside Table" not in result.out  # the features are not the paper's
    assert "data:image" in Path("out/report.html").read_text("utf-8")
    assert set(json.loads(Path("out/results.json").read_text())["methods"]) == {"dia", "learn"}
    assert Tagger.load("out/dia/seed0/model.keras").tag(dataset.photo(0), k=1)[0]["subsets"]
