import csv
import functools
import random
import runpy
import shutil
from pathlib import Path

import nltk
import pytest

from d2ia_tf.data.proposal import write_proposal
from d2ia_tf.data.readers.spreadsheet import read_rows
from d2ia_tf.errors import InputError
from d2ia_tf.semantics import senses, wordnet
from d2ia_tf.semantics.vocabulary import Vocabulary


@pytest.fixture(scope="module")
def corpus(shared):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nltk.data, "path", [str(shared / "data/nltk_data")])
        patch.setattr(wordnet, "load_wordnet", functools.cache(senses.load_wordnet))
        yield wordnet.load_wordnet()


@pytest.fixture
def propose(corpus):
    return lambda *images: wordnet.propose_hierarchy([image.split(";") for image in images])


def test_each_tag_goes_under_its_nearest_ancestor(propose):
    proposal = propose("animals", "birds", "geese", "women", "people", "sky")
    assert proposal.edges == (("birds", "animals"), ("geese", "birds"), ("women", "people"))


def test_the_young_and_each_sex_go_under_their_kind(propose):
    people = propose(
        *["child", "child", "children", "boys", "girl", "baby", "schoolboy", "woman", "adult", "animal"]
    )
    under_child = {(tag, "child") for tag in ("boys", "girl", "baby")}
    assert set(people.edges) == {*under_child, ("schoolboy", "boys"), ("woman", "adult")}
    assert people.synonyms == (("children", "child"),)
    assert propose("kitten", "cat", "lambs", "sheep").edges == (("kitten", "cat"), ("lambs", "sheep"))


def test_synonyms_and_plurals_point_to_the_commonest_spelling(propose):
    proposal = propose("cars", "cars", "car", "automobile", "vehicle")
    assert proposal.synonyms == (("automobile", "cars"), ("car", "cars"))
    assert proposal.edges == (("cars", "vehicle"),)


def test_phrases_known_and_unknown(propose):
    proposal = propose(
        "polar bears", "bear", "red car", "red cars", "blue car", "car", "cup of tea leaves", "cup"
    )
    assert proposal.synonyms == (("red cars", "red car"),)
    assert set(proposal.edges) == {
        ("polar bears", "bear"),
        ("red car", "car"),
        ("blue car", "car"),
        ("cup of tea leaves", "cup"),
    }


def test_company_decides_the_sense(propose):
    marsh = propose(*["crane;heron;bird;marsh"] * 5)
    site = propose(*["crane;derrick;hoist"] * 5, "bird")
    assert ("crane", "bird") in marsh.edges
    assert ("crane", "bird") not in site.edges
    assert "lifts" in site.senses["crane"].gloss


def test_a_part_goes_under_its_whole_only_when_they_are_tagged_together(propose):
    assert propose("paris;france", "paris;france").edges == (("paris", "france"),)
    assert propose("paris", "france").edges == ()


def test_adjectives_are_not_read_as_people(propose):
    assert propose("white;black;people").edges == ()


def test_no_tags(corpus):
    assert wordnet.propose_hierarchy([[], []]) == wordnet.Proposal({}, (), ())


def test_tangled_tags_give_a_hierarchy_without_cycles(corpus):
    words = "man person people being animal beast creature land ground earth soil object thing place area"
    words += " region country state nation city town house home building structure plant tree wood forest"
    generator = random.Random(0)
    for _ in range(5):
        proposal = wordnet.propose_hierarchy([generator.sample(words.split(), 12) for _ in range(6)])
        vocabulary = Vocabulary.from_hierarchy(list(proposal.senses), proposal.edges, proposal.synonyms)
        assert vocabulary.edges
        assert not vocabulary.ancestor_table.diagonal().any()


def test_the_csv_shows_every_tags_sense_and_keeps_text_as_text(propose, tmp_path):
    write_proposal(propose("oak", "tree", "=1+1", "naïve, <b>"), tmp_path / "out.csv")
    rows = [row.cells for row in read_rows(tmp_path / "out.csv", ["tag", "relation", "other"])]
    assert [(row["tag"], row["relation"], row["other"], row["sense"]) for row in rows] == [
        ("oak", "parent", "tree", "oak.n.02"),
        ("'=1+1", "", "", ""),
        ("naïve, <b>", "", "", ""),
        ("tree", "", "", "tree.n.01"),
    ]
    assert list(csv.reader((tmp_path / "out.csv").read_text("utf-8").splitlines()))[2][0] == "'=1+1"


def test_agreement_with_the_corel5k_hierarchy(corpus, shared):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/score_hierarchy.py"))
    folder = shared / "data/corel5k"
    truth, image_tags = script["read_spreadsheets"](folder / "tags.csv", folder / "hierarchy.csv")
    precision, recall, *_ = (float(cell.split()[0]) for cell in script["score"](truth, image_tags))
    assert precision > 75 and recall > 55


def test_a_keywords_path_decides_its_sense(propose):
    proposal = propose(
        "Birds|Turkey;Birds",
        "Places|Asia|Turkey",
        "animals",
        "Family|Rose",
        "Nature|Oak",
        "Nature|Tree",
        "shrub",
    )
    assert set(proposal.edges) == {
        ("Birds|Turkey", "Birds"),
        ("Birds", "animals"),
        ("Nature|Oak", "Nature|Tree"),
    }
    assert not proposal.synonyms and "bird" not in proposal.senses["Places|Asia|Turkey"].gloss


def test_every_noun_that_a_form_can_be_is_found(corpus):
    found = [
        senses.base_forms(corpus, words) for words in ("glasses", "men", "axes", "polar bears", "quickly")
    ]
    assert found == [["glasses", "glass"], ["men", "man"], ["ax", "axis"], ["polar_bear"], []]


def test_a_corpus_that_was_cut_short_is_downloaded_again(shared, tmp_path, monkeypatch):
    def download(name, **_):
        shutil.copytree(shared / "data/nltk_data/corpora", tmp_path / "corpora", dirs_exist_ok=True)
        asked.append(name)

    asked = []
    (tmp_path / "corpora").mkdir()
    (tmp_path / "corpora/wordnet.zip").write_bytes(b"PK, cut short")
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    monkeypatch.setattr(nltk, "download", download)
    assert senses.load_wordnet().synsets("cat") and asked == ["wordnet"]


def test_without_a_network_the_message_says_how_to_get_it(monkeypatch):
    def download(*_, **__):
        raise ValueError("Error loading wordnet")

    monkeypatch.setattr(nltk.data, "path", [])
    monkeypatch.setattr(nltk, "download", download)
    with pytest.raises(InputError, match="nltk.downloader wordnet"):
        senses.load_wordnet()
