from pathlib import Path

import nltk
import numpy as np
import pytest

from d2ia_tf import InputError, Tagger, tagger_from_words
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.models.word_reference import Reference, embed_words
from d2ia_tf.models.word_senses import embed_tags

IMAGES = Path(__file__).parents[2] / "docs" / "images"


@pytest.fixture
def no_wordnet(monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [])


def showing(tagger, *words):
    """The row of a photo whose windows are the embeddings of `words`, in turn."""
    source = tagger.feature_source
    return np.resize(embed_words(source, words), (source.regions, source.embedding_width)).reshape(1, -1)


def test_a_score_depends_on_no_other_word_or_photo_and_survives_saving(tiny_siglip, no_wordnet, tmp_path):
    few = tagger_from_words(["Katze", "Hund"], backbone=tiny_siglip)
    many = tagger_from_words("猫,hund,Haus,Katze", backbone=tiny_siglip)
    rows = np.random.default_rng(0).normal(size=(6, few.feature_count))
    many.save(tmp_path / "many.keras")
    (alone,) = few.tag(rows[5:], all_scores=True)
    among = Tagger.load(tmp_path / "many.keras").tag(rows, all_scores=True)[5]
    assert alone["scores"]["Katze"] == pytest.approx(among["scores"]["Katze"], abs=2e-4)
    assert alone["scores"]["Hund"] == pytest.approx(among["scores"]["hund"], abs=2e-4)
    assert abs(np.log(alone["scores"]["Hund"] / alone["scores"]["Katze"])) > 0.01


def test_a_word_has_one_direction_in_every_language():
    random = np.random.default_rng(0)
    english, offsets = random.normal(size=(40, 16)), random.normal(size=(2, 16))
    reference = Reference.of(english, offsets)
    directions = reference.directions(english)
    for offset in offsets:
        assert reference.directions(english + offset) == pytest.approx(directions, abs=1e-5)
    assert (np.triu(directions @ directions.T, 1) < 0.9).all()


def test_a_path_is_scored_by_its_leaf_and_its_parent_and_its_root_is_a_heading(tiny_siglip):
    tagger = tagger_from_words(["Places", "Places|Turkey", "Birds|Turkey", "x"], backbone=tiny_siglip)
    scores = tagger(showing(tagger, "turkey")).numpy()[0]
    assert abs(np.log(scores[1] / scores[2])) > 0.1
    assert tagger.vocabulary.edges == ((1, 0),) and tagger.selector.hidden == (0,)


def test_a_sense_stays_the_same_when_its_rival_is_left_out(tiny_siglip):
    source, both = FeatureSource.of_regions(tiny_siglip), ["Places|Turkey", "Birds|Turkey"]
    assert embed_tags(source, both[:1], both) == pytest.approx(embed_tags(source, both)[:1])
    assert embed_tags(source, both[:1]) != pytest.approx(embed_tags(source, both)[:1])


def test_a_hierarchy_file_may_name_more_than_the_words(tiny_siglip, tmp_path):
    (tmp_path / "tree.csv").write_text("tag,relation,other\nkitten,parent,cat\ncat,parent,animal\n")
    tagger = tagger_from_words(["Animal", "Kitten", "sofa"], tmp_path / "tree.csv", tiny_siglip)
    assert tagger.vocabulary.edges == ((1, 0),) and not tagger.selector.hidden


def test_wordnet_relates_plain_words(tiny_siglip, shared, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [str(shared / "data" / "nltk_data")])
    vocabulary = tagger_from_words("Dog,puppy,sofa,couch,Fahrrad", backbone=tiny_siglip).vocabulary
    assert (vocabulary.edges, vocabulary.synonyms) == (((1, 0),), ((2, 3),))


@pytest.mark.parametrize("words", [[], [" "], ["cat", 3], [f"w{number}" for number in range(10_001)]])
def test_bad_words_are_refused_before_a_backbone_is_needed(words):
    with pytest.raises(InputError, match="words"):
        tagger_from_words(words, backbone="no/such")
