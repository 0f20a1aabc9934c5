from pathlib import Path

import pytest

from d2ia_tf.data.readers.words import read_words
from d2ia_tf.errors import InputError


@pytest.fixture
def read(tmp_path):
    def run(text):
        (tmp_path / "words").write_bytes(text.encode())
        return read_words(str(tmp_path / "words"))

    return run


def test_a_list_keeps_its_spelling_and_gains_no_tag():
    tags, relations = read_words("Sky, Places | USA,sky,, places|usa|New  York,AC/DC")
    assert tags == ["Sky", "Places|USA", "Places|USA|New York", "AC/DC"]
    assert relations.parents == [("Places|USA|New York", "Places|USA")]


def test_a_million_words_are_refused_before_they_are_parsed(refused, photos, monkeypatch):
    Path("words.txt").write_text("\n".join(map(str, range(1_000_000))))
    monkeypatch.setattr("d2ia_tf.data.readers.words.parse_keyword_list", None)
    assert "has 1,000,000 words, and the limit is 10,000" in refused("tag", ".", "--words=words.txt")


def test_a_list_may_be_longer_than_a_file_name():
    assert len(read_words(",".join(map(str, range(10_000))))[0]) == 10_000


def test_lightrooms_keyword_list_gives_paths_without_headings_or_synonyms(read):
    tags, relations = read("[WHAT]\n\tAnimals\n\t\tGoat\n\t\t\t{Ziege}\n\tSky\nSea\n")
    assert tags == ["WHAT|Animals", "WHAT|Animals|Goat", "WHAT|Sky", "Sea"]
    assert relations.parents == [("WHAT|Animals|Goat", "WHAT|Animals")]


@pytest.mark.parametrize(
    "text",
    [
        "café\nWashington, DC\n=1+1\ntag",
        "\ufeffcafe\u0301 \r\n\r\n# places\r\n Washington,\xa0DC\r\n=1+1\r\ntag\r\n",
        'My words,\n,\nTags,\ncafé,\n"Washington, DC",\n\'=1+1,\ntag,\n',
        'sep=;\n"word"\n"café"\n"Washington, DC"\n"=1+1"\n"tag"\n',
    ],
)
def test_a_file_as_it_is_typed_or_saved(read, text):
    assert read(text)[0] == ["café", "Washington, DC", "=1+1", "tag"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat, dog, bird\n", "line 1: give one tag on each line"),
        ("cat;12\ndog;7\n", "line 1: give one tag on each line"),
        ("cat\t12\n", "line 1: has several columns"),
        ("Animals\n    Goat\n", "line 2: is indented by spaces"),
        ("Goat\n{Ziege}\n", "line 2: indent the synonym"),
        ('"cat\ndog"\n', "line 1: a tag runs over several lines"),
        ("{\\rtf1 cat}", "not plain text"),
        ("\n\n", "has no word"),
        ("\n".join(map(str, range(10_001))), "the limit is 10,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["words.txt", "./words", "lists/words.CSV"])
def test_a_missing_file_is_not_taken_for_a_word(name):
    with pytest.raises(InputError, match="no such file"):
        read_words(name)
