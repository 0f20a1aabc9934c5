import itertools
import json

import numpy as np
import pytest

from d2ia_tf import Tagger
from d2ia_tf.runtime.shipped import checkpoints_folder
from d2ia_tf.semantics.metrics import has_conflict
from scripts.everyday.parts import CONSTANTS_FILE
from scripts.everyday.words import CHOICES, Words, listed

GUESSES = (
    "african asian black indian white christian jew muslim monk nun gay lesbian couple blind pregnant obese"
)


@pytest.fixture(scope="module")
def everyday():
    return Tagger.load("everyday")


def showing(tagger, *words):
    """The row of a photo whose regions lie along the directions of `words`, in turn."""
    directions = tagger.scorer.directions.numpy().T[list(map(tagger.vocabulary.tags.index, words))]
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
        {"labrador", "dog", "animal"},
        {"bike", "vehicle"},
        {"hot dog", "sandwich", "food"},
    ]


def test_subsets_are_distinct_unnested_and_without_headings(everyday):
    scenes = [("dog", "labrador", "beach", "ball", "wave"), ("vehicle", "car")]
    rows = np.concatenate([showing(everyday, *words) for words in scenes])
    records = everyday.tag(rows, subsets=5, all_scores=True)
    assert {"labrador", "beach"} <= set(records[0]["ensemble"]) and len(records[0]["subsets"]) > 1
    assert records[1]["ensemble"] == ["car"] and records[1]["scores"]["vehicle"] > records[1]["scores"]["car"]
    for subsets in (record["subsets"] for record in records):
        assert not has_conflict(everyday.vocabulary, everyday.vocabulary.encode(subsets)).any()
        assert not any(set(one) <= set(other) for one, other in itertools.permutations(subsets, 2))


def test_the_shipped_words_are_those_that_the_script_builds(everyday, shared):
    words = Words.read(shared / "data" / "vocabulary")
    assert tuple(words.tags) == everyday.vocabulary.tags
    named = {word for text in CHOICES["children"].values() for word in listed(text)}
    assert {*named, *CHOICES["meanings"], *listed(CHOICES["mostly_not_nouns"])} <= set(words.tags)
    assert list(words.named_in("Two ladies with hot dogs and a kid")) == ["woman", "hot dog", "child"]


def test_the_shipped_file_has_the_fitted_constants(everyday):
    constants = json.loads(CONSTANTS_FILE.read_text("utf-8"))
    assert everyday.scorer.slopes.numpy() == pytest.approx(constants["slopes"])
    assert constants["subsets"].items() <= everyday.selector.get_config().items()
