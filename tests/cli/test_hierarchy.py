import csv
import functools
from pathlib import Path

import nltk
import pytest

from d2ia_tf.semantics import senses, wordnet
from tests.plain_xmp import keyworded_photo

load_wordnet = functools.cache(senses.load_wordnet)


@pytest.fixture
def propose(d2ia, shared, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [str(shared / "data/nltk_data")])
    monkeypatch.setattr(wordnet, "load_wordnet", load_wordnet)

    def run(*tags, flags=("--tags=tags.csv",), delimiter=","):
        Path("tags.csv").write_text("image,tags\n" + "".join(f"{n},{tag};\n" for n, tag in enumerate(tags)))
        result = d2ia("hierarchy", *flags, "--out=out.csv")
        assert result.status == 0, result.err
        rows = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines(), delimiter=delimiter)
        return {(row["tag"], row["relation"], row["other"]) for row in rows if row["relation"]}

    return run


def edit(old, new=None):
    lines = Path("out.csv").read_text("utf-8").splitlines()
    edited = [line.replace(old, new or "") for line in lines if new or not line.startswith(old)]
    assert edited != lines
    Path("out.csv").write_text("\n".join(edited), "utf-8")


def test_the_proposal_adds_to_the_photos_own_tree(propose):
    for name, keyword in enumerate(["Orte|Bayern|Passau", "Natur|Wasser", "Oak", "Tree"]):
        keyworded_photo(Path(f"photos/{name}.jpg"), keyword)
    assert propose(flags=["--images=photos"]) == {
        ("Orte|Bayern|Passau", "parent", "Orte|Bayern"),
        ("Orte|Bayern", "parent", "Orte"),
        ("Natur|Wasser", "parent", "Natur"),
        ("Oak", "parent", "Tree"),
    }


def test_nothing_is_proposed_against_their_tree(propose):
    assert propose("Oak|Tree") == {("Oak|Tree", "parent", "Oak")}


def test_a_second_run_keeps_edits_and_adds_only_new_tags(propose):
    tags = ["oak", "tree", "goose", "bird", "sky"]
    assert propose(*tags) == {("oak", "parent", "tree"), ("goose", "parent", "bird")}
    edit("oak,")
    edit("sky,,,", "bird,parent,sky,")
    edited = Path("out.csv").read_text("utf-8")
    kept = {("goose", "parent", "bird"), ("bird", "parent", "sky")}
    assert propose(*tags) == kept and Path("out.csv").read_text("utf-8") == edited
    assert propose(*tags, "heron") == kept | {("heron", "parent", "bird")}
    assert Path("out.csv").read_text("utf-8").startswith(edited)
    assert ("oak", "parent", "tree") in propose(*tags, flags=["--tags=tags.csv", "--overwrite"])


def test_a_deleted_row_stays_deleted_without_the_list_of_seen_tags(propose):
    propose("oak", "tree")
    edit("oak,")
    Path("out.csv.seen.json").unlink()
    assert not propose("oak", "tree") and not propose("oak", "tree")


def test_a_file_of_their_own_keeps_its_form_and_wins(propose):
    Path("out.csv").write_bytes(theirs := b"Other;Note;relation;tag\r\noak;mine;parent;tree\r\n".lower())
    expected = {("tree", "parent", "oak"), ("goose", "parent", "bird")}
    assert propose("oak", "tree", "goose", "bird", delimiter=";") == expected
    assert Path("out.csv").read_bytes().startswith(theirs + b"bird;;parent;goose\r\n")


def test_another_kind_of_file_is_not_replaced(propose, refused):
    Path("tags.csv").write_text(tags := "image,tags\na,oak\n")
    assert "a header with the columns tag" in refused("hierarchy", "--tags=tags.csv", "--out=tags.csv")
    assert Path("tags.csv").read_text() == tags
