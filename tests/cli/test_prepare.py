import os
import shutil
import stat
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import io

from d2ia_tf import Dataset, Tagger
from d2ia_tf.models.scorer import linear_scorer
from d2ia_tf.models.selectors import HeaviestDraws
from d2ia_tf.runtime.printing.text import record_printer
from d2ia_tf.semantics.vocabulary import Vocabulary
from tests.plain_xmp import keyworded_photo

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
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: "\n".join(
        ";".join(f'"{cell}"' for cell in line.split(",")) for line in text.splitlines()
    ),
    "case": lambda text: text.title().replace(".Jpg", ".jpg"),
    "spaces": lambda text: text.replace(",", " , ").replace(";", "; "),
    "title and blank rows": lambda text: "My photos,,\n\n" + text.replace("\n", "\n,,\n"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}


def test_excels_unicode_text_gives_the_same_data_set(prepared):
    clean = prepared().checksum
    Path("tags.csv").write_text(TAGS.replace(",", "\t"), "utf-16")
    assert prepared().checksum == clean


def test_missing_values_are_no_tags_and_a_japanese_list_is_several(prepared):
    Path("tags.csv").write_text("image,tags\na,NaN\nb,#N/A\nc,猫、犬\nd,tiger;cat;nan;café;<b>\n", "utf-8")
    dataset = prepared()
    expected = [[], [], ["犬", "猫"], ["<b>", "café", "cat", "tiger"]]
    assert dataset.vocabulary.decode(dataset.raw_labels) == expected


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
        ("tags.csv", 'image,tags,notes\na,x,\nb,y,"oh\nc,z,\nd,x,\n', "line 3: has an opening quote"),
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


def parents(dataset):
    tags = dataset.vocabulary.tags
    return {(tags[child], tags[parent]) for child, parent in dataset.vocabulary.edges}


def test_paths_bring_their_parents_and_a_hierarchy_adds_to_them(prepared):
    rows = ["Birds|Turkey;Sky", "Places|Turkey;sky;", "birds|turkey;Sky", "animals"]
    Path("tags.csv").write_text("image,tags\n" + "".join(f"{n},{row}\n" for n, row in enumerate(rows)))
    Path("hierarchy.csv").write_text("tag,relation,other\nBIRDS,parent,Animals\n")
    Path("glove.txt").write_text("turkey 1 0\nsky 0 1\n")
    dataset = prepared("--embeddings=glove.txt")
    assert parents(dataset) == {("Birds|Turkey", "Birds"), ("Places|Turkey", "Places"), ("Birds", "animals")}
    assert dataset.vocabulary.vectors[dataset.vocabulary.tags.index("Places|Turkey")].tolist() == [1, 0]


def test_lightrooms_keyword_list_is_a_hierarchy(prepared):
    Path("keywords.txt").write_text("[WHAT]\n\tCat\n\t\tBig\n\t\t\tTiger\n\t\t\t\t{Grass}\n\tDog\n")
    dataset = prepared("--hierarchy=keywords.txt")
    tags = dataset.vocabulary.tags
    assert parents(dataset) == {("tiger", "cat")}
    assert dataset.vocabulary.synonyms == ((tags.index("grass"), tags.index("tiger")),)


@pytest.mark.parametrize("flag", ["tags", "hierarchy", "features"])
def test_a_workbook_is_refused_with_the_way_to_save_it(refused, flag):
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    assert "a.xlsx: is a workbook" in refused(*FLAGS, f"--{flag}=a.xlsx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,5;1,5\n" * 4, "numbers with decimal points"),
        ("0,1,2,3,4\n" + "0.5,1,2,3,4\n" * 3, "numbers the columns"),
        ("".join(f"{row},0.5\n" for row in range(5)), "numbers the rows"),
    ],
)
def test_features_that_would_be_misread_are_refused(refused, text, message):
    Path("features.csv").write_text(text)
    assert message in refused(*FLAGS, "--features=features.csv")


def test_the_photos_own_tree_stays_under_a_hierarchy_file(d2ia, tiny_siglip):
    for name, keyword in enumerate(["Orte|Bayern|Passau", "Natur|Wasser", "natur|Wald", "Natur|Wasser"]):
        keyworded_photo(Path(f"photos/{name}.jpg"), keyword, colour=(60 * name, 0, 0))
    Path("hierarchy.csv").write_text("tag,relation,other\npassau,parent,wasser\n")
    flags = ["--images=photos", "--hierarchy=hierarchy.csv", f"--backbone={tiny_siglip}", "--width=0"]
    assert d2ia("prepare", *flags, "--out=out.h5").status == 0
    assert parents(Dataset.load("out.h5")) == {
        ("Orte|Bayern|Passau", "Orte|Bayern"),
        ("Orte|Bayern", "Orte"),
        ("Natur|Wasser", "Natur"),
        ("Natur|Wald", "Natur"),
        ("Orte|Bayern|Passau", "Natur|Wasser"),
    }


def test_the_csv_that_tag_prints_can_be_corrected_and_prepared(d2ia, tiny_siglip):
    for name in range(3):
        keyworded_photo(Path(f"my/photos/{name}.jpg"), colour=(60 * name, 0, 0))
    with Path("tags.csv").open("w") as file:
        show = record_printer("csv", 2, file)
        for name, tags in enumerate([["Pets|Cat"], ["Cat", "Washington, DC", "=1+1"], ["dog"]]):
            scores = dict.fromkeys(tags, 0.5)
            show({"image": f"my/photos/{name}.jpg", "subsets": [tags], "ensemble": tags, "scores": scores})
    Path("tags.csv").write_text(Path("tags.csv").read_text().replace("dog", "wolf", 1))
    flags = [
        "--tags=tags.csv",
        "--images=my/photos",
        f"--backbone={tiny_siglip}",
        "--width=0",
        "--out=out.h5",
    ]
    assert d2ia("prepare", *flags).status == 0
    dataset = Dataset.load("out.h5")
    assert list(dataset.images) == ["0.jpg", "1.jpg", "2.jpg"]
    expected = [["Pets", "Pets|Cat"], ["=1+1", "Cat", "Washington, DC"], ["wolf"]]
    assert dataset.vocabulary.decode(dataset.labels) == expected


def tagged_as_csv(d2ia, tag):
    vocabulary = Vocabulary.from_hierarchy([tag, "sky"]).with_vectors(np.eye(2))
    scorer = linear_scorer(np.zeros((2, 2), "f4"), np.ones(2, "f4"), "exp")
    Tagger(scorer, HeaviestDraws(vocabulary), 2).save("model.keras")
    return d2ia("tag", "--model=model.keras", "--features=features.npy", "--k=2", "--format=csv")


def test_a_tag_with_a_semicolon_comes_back_from_tags_csv(d2ia, prepared):
    Path("hierarchy.csv").write_text("tag,relation,other\n")
    Path("tags.csv").write_text(tagged_as_csv(d2ia, "salt;pepper").out)
    assert prepared().vocabulary.tags == ("salt;pepper", "sky")


def test_a_tag_with_a_line_break_is_refused_by_name(d2ia):
    result = tagged_as_csv(d2ia, "salt\npepper")
    assert (result.status, result.out) == (2, "") and "'salt\\npepper'" in result.err


def test_a_data_set_moves_with_its_photos_and_shows_no_more_than_they_do(d2ia, tiny_siglip, tmp_path):
    names = ["a.jpg", "b.jpg", os.fsdecode(b"caf\xe9.jpg")]
    with Path("tags.csv").open("w", encoding="utf-8") as file:
        show = record_printer("csv", 0, file)
        for number, name in enumerate(names):
            photo = keyworded_photo(tmp_path / "anna/photos" / name, colour=(60 * number, 0, 0))
            show({"image": str(photo), "subsets": [], "ensemble": ["sky"], "scores": {"sky": 1}})
    photo.chmod(0o600)
    backbone = shutil.copytree(tiny_siglip, tmp_path / "anna/backbone")
    flags = ["--tags=tags.csv", f"--images={photo.parent}", f"--backbone={backbone}", "--width=0"]
    assert d2ia("prepare", *flags, "--out=anna/sets/out.h5").status == 0
    moved = (tmp_path / "anna").rename(tmp_path / "moved")
    dataset = Dataset.load(path := moved / "sets/out.h5")
    assert [dataset.photo(row) for row in range(3)] == [moved / "photos" / name for name in names]
    assert dataset.feature_source.load_backbone().name == str(moved / "backbone")
    assert b"anna" not in path.read_bytes() and stat.S_IMODE(path.stat().st_mode) == 0o600


def test_absolute_names_beside_features_lose_their_shared_folder(prepared):
    Path("tags.csv").write_text(TAGS.replace("\n", "\nC:\\Users\\anna\\", 4), "utf-8")
    assert prepared().images == ("a.jpg", "b.jpg", "c.jpg", "d.jpg")
