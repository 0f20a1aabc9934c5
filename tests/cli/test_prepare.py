import unicodedata
from pathlib import Path

import numpy as np
import pytest
from scipy import io

from d2ia_tf import Dataset

TAGS = (
    "image,tags,split\na.jpg,tiger;grass,train\nb.jpg,café;cat,train\nc.jpg,=1+1;<b>,train\nd.jpg,cat,test\n"
)
HIERARCHY = "tag,relation,other\ntiger,parent,cat\ncafé,synonym,<b>\n"
FEATURES = np.arange(8, dtype="f4").reshape(4, 2) / 4
FLAGS = ["prepare", "--tags=tags.csv", "--features=features.npy", "--hierarchy=hierarchy.csv", "--out=out.h5"]


@pytest.fixture(autouse=True)
def files(d2ia):
    Path("tags.csv").write_text(TAGS, "utf-8")
    Path("hierarchy.csv").write_text(HIERARCHY, "utf-8")
    np.save("features.npy", FEATURES)


@pytest.fixture
def prepared(d2ia):
    def prepare(*flags):
        result = d2ia(*FLAGS, *flags)
        assert result.status == 0, result.err
        return Dataset.load("out.h5")

    return prepare


def test_labels_are_kept_raw_and_completed(prepared):
    dataset = prepared()
    assert dataset.vocabulary.decode(dataset.raw_labels)[0] == ["grass", "tiger"]
    assert dataset.vocabulary.decode(dataset.labels)[::2] == [
        ["cat", "grass", "tiger"],
        ["<b>", "=1+1", "café"],
    ]
    assert dataset.rows("test").tolist() == [3]


SAVED_AS = {
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: "\n".join(
        ";".join(f'"{cell}"' for cell in line.split(",")) for line in text.splitlines()
    ),
    "case": lambda text: text.title().replace(".Jpg", ".jpg"),
    "spaces": lambda text: text.replace(",", " , ").replace(";", "; "),
    "title and blank rows": lambda text: "My photos,,\n\n" + text.replace("\n", "\n,,\n"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_a_spreadsheets_files_give_the_same_data_set(prepared, saved):
    clean = prepared().checksum
    Path("tags.csv").write_bytes(saved(TAGS).encode())
    Path("hierarchy.csv").write_bytes(saved(HIERARCHY).encode())
    assert prepared().checksum == clean


@pytest.mark.parametrize("name", ["features.csv", "features.txt", "features.mat"])
def test_features_come_in_any_format(prepared, name):
    np.savetxt("features.csv", FEATURES, delimiter=",")
    np.savetxt("features.txt", FEATURES)
    io.savemat("features.mat", {"X": FEATURES})
    np.testing.assert_array_equal(prepared(f"--features={name}").features, FEATURES)


def test_a_tag_without_a_word_vector_is_named_and_gets_its_companions(d2ia):
    Path("glove.txt").write_text("cat 1 0\ngrass 0 1\n=1+1 1 1\n")
    assert "café, tiger" in d2ia(*FLAGS, "--embeddings=glove.txt").err
    vocabulary = Dataset.load("out.h5").vocabulary
    np.testing.assert_allclose(vocabulary.vectors[vocabulary.tags.index("tiger")], [0.5**0.5] * 2)


def test_a_dropped_rare_tag_leaves_its_parent_on_the_image(prepared):
    dataset = prepared("--min-count=2")
    assert "tiger" not in dataset.vocabulary.tags and dataset.vocabulary.decode(dataset.labels)[0] == ["cat"]


def test_a_group_stays_in_one_split(prepared):
    rows = "".join(f"{row}.jpg,tiger;cat;café;<b>,shoot {row // 4}\n" for row in range(40))
    Path("tags.csv").write_text("image,tags,group\n" + rows, "utf-8")
    np.save("features.npy", np.ones((40, 2)))
    test = prepared().rows("test")
    assert len(test) == 4 and len(set(test // 4)) == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tags.csv", None, "tags.csv: no such file"),
        ("tags.csv", TAGS.encode("cp1252"), "tags.csv, line 3: is not UTF-8"),
        ("tags.csv", TAGS + "a.jpg,cat,train", "line 6: 'a.jpg' is already in"),
        ("tags.csv", TAGS + "e.jpg,cat,dev", "line 6: split is 'dev'"),
        ("tags.csv", TAGS + "e.jpg,cat,test", "has 4 rows, and tags.csv has 5 images"),
        ("tags.csv", "file,keywords\na,b", "a header with the columns image, tags"),
        ("hierarchy.csv", HIERARCHY + "cat,parent,tiger", "hierarchy.csv: the hierarchy has a cycle"),
        (
            "hierarchy.csv",
            HIERARCHY + "tigre,parent,cat",
            "line 4: unknown tag 'tigre' (did you mean 'tiger'?)",
        ),
        ("features.npy", b"\x93NUMPY", "features.npy: cannot be read as a NumPy array"),
        ("features.npy", np.where(FEATURES == 1.25, np.nan, FEATURES), "row 3, column 2: is nan"),
    ],
)
def test_bad_input_gets_one_message(refused, name, content, message):
    if isinstance(content, np.ndarray):
        np.save(name, content)
    elif content is None:
        Path(name).unlink()
    else:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    assert message in refused(*FLAGS)


def test_corel5k_has_its_114_paths(d2ia, shared):
    corel = shared / "data" / "corel5k"
    files = {"tags": "tags.csv", "features": "features.npy", "hierarchy": "hierarchy.csv"}
    result = d2ia("prepare", *(f"--{flag}={corel / name}" for flag, name in files.items()), "--out=out.h5")
    assert "(4,500 train, 499 test), 512 features, 260 tags, 114 semantic paths" in result.out
