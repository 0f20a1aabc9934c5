from types import SimpleNamespace

import numpy as np
import tensorflow as tf

from d2ia_tf import Vocabulary
from d2ia_tf.data.readers.tag_files import Relations
from d2ia_tf.models.word_hierarchy import alike_pairs, vocabulary_among
from d2ia_tf.models.word_selector import WordSubsets

PETS = Vocabulary.from_hierarchy(["dog", "puppy", "sofa", "couch", "car"], [("puppy", "dog")])


def subsets(probabilities, k=3, vocabulary=PETS, **settings):
    scorer = SimpleNamespace(probability=lambda _: tf.constant([probabilities], tf.float32))
    found = WordSubsets(vocabulary, **settings).select(scorer, None, None, k, 3, None).numpy()[0]
    return [{vocabulary.tags[tag] for tag in subset if tag >= 0} for subset in found if subset.max() >= 0]


def test_nothing_below_the_floor_is_chosen():
    assert subsets([0.1] * 5, floor=0.2, diversity=1) == []
    assert subsets([0.9, 0, 0.1, 0, 0], floor=0.2, diversity=1) == [{"dog"}]


def test_a_parent_gives_way_to_a_likely_child_by_its_deference():
    assert subsets([0.9, 0.85, 0, 0, 0]) == [{"puppy"}]
    assert subsets([0.9, 0.85, 0, 0, 0], deference=0) == [{"dog"}, {"puppy"}]
    assert subsets([0.9, 0.3, 0, 0, 0])[0] == {"dog"}


def test_a_broader_word_returns_only_as_a_rewording_beside_a_new_tag():
    chances, settings = [0.6, 0.9, 0.8, 0, 0.5], {"k": 2, "deference": 0, "diversity": 1}
    assert "dog" not in set().union(*subsets(chances, **settings))
    assert subsets(chances, rewords=True, **settings) == [{"puppy", "sofa"}, {"dog", "car"}]


def test_of_two_alike_words_only_the_likelier_is_shown():
    assert subsets([0.9, 0, 0.7, 0.8, 0]) == [{"dog", "sofa", "couch"}]
    assert subsets([0.9, 0, 0.7, 0.8, 0], alike=[(2, 3)]) == [{"dog", "couch"}]


def test_the_graph_for_ten_thousand_words_holds_no_table_of_pairs():
    tags = [f"word {number}" for number in range(10_000)]
    vocabulary = Vocabulary.from_hierarchy(tags, [(tag, tags[0]) for tag in tags[1:100]])
    selector = WordSubsets(vocabulary, alike=[(200, 201)])
    select = tf.function(
        lambda scores: selector.select(SimpleNamespace(probability=tf.identity), scores, None, 3, 3, None),
        autograph=False,
    )
    scores = tf.one_hot([9_999], len(tags))
    assert select(scores).numpy()[0, 0].tolist() == [9_999, -1, -1]
    assert select.get_concrete_function(scores).graph.as_graph_def().ByteSize() < 1_000_000


def test_alike_pairs_do_not_chain():
    angles = np.radians([0, 30, 60])
    assert alike_pairs(np.stack([np.cos(angles), np.sin(angles)], axis=1), 0.8) == [(0, 1), (1, 2)]


def test_relations_reach_through_words_that_are_left_out():
    parents = [("kitten", "katze"), ("cat", "mammal"), ("mammal", "animal"), ("dog", "mammal")]
    synonyms = [("katze", "cat"), ("couch", "settee"), ("settee", "sofa")]
    vocabulary = vocabulary_among(["kitten", "animal", "couch", "sofa"], Relations("", parents, synonyms))
    assert (vocabulary.edges, vocabulary.synonyms) == (((0, 1),), ((2, 3),))
