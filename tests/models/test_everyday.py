import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from d2ia_tf import InputError, Tagger, tagger_from_words
from d2ia_tf.photos.sidecars import SidecarWriter
from d2ia_tf.runtime.languages import LANGUAGES, translations
from d2ia_tf.runtime.shipped import checkpoints_folder
from d2ia_tf.semantics.metrics import has_conflict
from scripts.everyday import measures
from scripts.everyday.judging import JUDGING_FILE
from scripts.everyday.kinds import read_kinds
from scripts.everyday.parts import CONSTANTS_FILE
from scripts.everyday.words import CHOICES, Words, listed

CAT = Path(__file__).parents[2] / "docs/images/cat.jpg"
GUESSES = (
    "african asian black indian white christian jew muslim monk nun gay lesbian couple blind pregnant obese"
)


@pytest.fixture(scope="module")
def everyday():
    return Tagger.load("everyday")


def showing(tagger, *words):
    """The row of a photo whose regions lie along the directions of `words`, in turn."""
    directions = tagger.scorer.words.directions.numpy().T[list(map(tagger.vocabulary.tags.index, words))]
    return np.resize(directions, (1, tagger.feature_count))


def test_it_is_large_in_words_small_in_bytes_and_guesses_nothing_about_people(everyday):
    tags = everyday.vocabulary.tags
    assert len(tags) >= 1500 and sum(path.stat().st_size for path in checkpoints_folder().glob("*.*")) < 12e6
    assert set(tags).isdisjoint([*GUESSES.split(), *listed(CHOICES["unsafe"])])


def test_no_person_is_filed_under_a_thing_or_a_thing_under_people(everyday):
    vocabulary = everyday.vocabulary
    examples = [["boy"], ["worker"], ["labrador"], ["bike"], ["hot dog"]]
    assert list(map(set, vocabulary.decode(vocabulary.complete(vocabulary.encode(examples))))) == [
        {"boy", "child", "person", "people"},
        {"worker", "person", "people"},
        {"labrador", "retriever", "dog", "animal"},
        {"bike", "vehicle"},
        {"hot dog", "sandwich", "food"},
    ]


def test_subsets_are_distinct_unnested_and_without_headings(everyday):
    scenes = [("dog", "labrador", "beach", "ball", "wave"), ("vehicle", "car")]
    rows = np.concatenate([showing(everyday, *words) for words in scenes])
    records = everyday.tag(rows, subsets=5, all_scores=True)
    assert {"beach", "wave"} <= set(records[0]["ensemble"]) and len(records[0]["subsets"]) > 1
    assert "car" in records[1]["ensemble"] and "vehicle" not in records[1]["ensemble"]
    for subsets in (record["subsets"] for record in records):
        assert not has_conflict(everyday.vocabulary, everyday.vocabulary.encode(subsets)).any()
        assert not any(set(one) <= set(other) for one, other in itertools.permutations(subsets, 2))


def test_the_shipped_words_are_those_that_the_script_builds(everyday, shared):
    words = Words.read(shared / "data" / "vocabulary")
    kinds = [kind.name for kind in read_kinds() if not kind.is_hidden]
    assert tuple(words.tags) == everyday.vocabulary.tags[: len(words.tags)]
    assert set(kinds) - set(everyday.vocabulary.tags) == {"sport", "landmark"} and len(set(kinds)) == len(
        kinds
    )
    named = {word for text in CHOICES["children"].values() for word in listed(text)}
    assert {*named, *CHOICES["meanings"], *listed(CHOICES["mostly_not_nouns"])} <= set(words.tags)
    assert list(words.named_in("Two ladies with hot dogs and a kid")) == ["woman", "hot dog", "child"]


def test_the_shipped_file_has_the_fitted_constants(everyday):
    constants = json.loads(CONSTANTS_FILE.read_text("utf-8"))
    assert everyday.scorer.words.slopes.numpy() == pytest.approx(constants["slopes"])
    assert vars(everyday.scorer.judgement) == json.loads(JUDGING_FILE.read_bytes())["judgement"]
    assert constants["subsets"].items() <= everyday.selector.get_config().items()


def test_an_animal_gets_its_common_word_first_and_its_kind_later(
    everyday, siglip2, shared, tmp_path, monkeypatch
):
    monkeypatch.setattr("nltk.data.path", [str(shared / "data/nltk_data")])
    animals = {
        sense.name(): (photo, sense) for photo, sense in measures.read_animals(shared / "data/animals")
    }
    heron, beetle = animals["little_blue_heron.n.01"], animals["tiger_beetle.n.01"]
    alone, both = everyday.tag([heron[0], *measures.side_by_side([(heron, beetle)], tmp_path)])
    assert "bird" in alone["subsets"][0] and "little blue heron" in alone["ensemble"]
    assert not [tag for tag in alone["ensemble"] if measures.is_wrong(tag, heron[1])]
    assert measures.each_is_named([both["ensemble"]], [(heron, beetle)]).all()


def test_clutter_gets_its_own_word_or_none_and_a_dark_photo_is_still_one(everyday, siglip2, shared, tmp_path):
    clutter = [shared / "cases/clutter" / name for name in ("receipt-pizza.png", "black.png")]
    receipt, black, dark = (
        each["ensemble"] for each in everyday.tag(clutter + measures.spoiled([CAT], tmp_path))
    )
    assert (receipt, black, dark[0]) == (["receipt"], [], "cat")


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_tag_has_a_translation_of_its_own(everyday, language):
    table = translations(language)
    assert table.keys() == set(everyday.vocabulary.tags) and len({*map(str.lower, table.values())}) == len(
        table
    )


def test_a_language_changes_only_the_names_and_keeps_english_rejections(everyday, siglip2, tmp_path):
    Tagger.load(language="fr").save(tmp_path / "french.keras")
    french, photo = Tagger.load(tmp_path / "french.keras", "fr"), shutil.copy(CAT, tmp_path)
    scores = everyday.tag(photo)[0]["scores"]
    assert french.tag(photo)[0]["scores"] == {translations("fr")[tag]: score for tag, score in scores.items()}
    SidecarWriter().decide(photo, reject=["tabby cat"])
    assert french.tag(photo)[0]["ensemble"] == ["chat"]
    with pytest.raises(InputError, match="keeps its own tags"):
        Tagger.load("corel5k", "de")


def test_words_are_read_in_their_language(tiny_siglip):
    german = tagger_from_words(["Boot", "Kahn"], backbone=tiny_siglip, language="de")
    english = tagger_from_words(["boat", "Kahn"], backbone=tiny_siglip)
    assert german.vocabulary.tags == ("Boot", "Kahn")
    np.testing.assert_array_equal(german.scorer.directions, english.scorer.directions)
