"""The script that builds `everyday`, on made-up captions."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

from d2ia_tf.models.word_reference import Reference
from scripts.everyday.fit import calibrated
from scripts.everyday.usage import Usage
from scripts.everyday.words import Words

TAGS = ["ball", "dog", "grass", "heron", "pizza", "plate"]
WORDS = Words(TAGS, {tag: tag for tag in TAGS} | {"puppy": "dog"}, {})
BALL, DOG, GRASS, HERON, PIZZA, PLATE = range(len(TAGS))
LAWN = ["a dog", "a puppy on grass", "dogs with a ball", "a dog and a dog"]
MEAL = ["a pizza", "pizza on a plate", "a pizza", "two pizzas"]
COUNTING = SimpleNamespace(embed_texts=lambda texts: WORDS.shares([[text] for text in texts]))


def test_a_share_counts_each_caption_once_under_any_name():
    assert WORDS.shares([LAWN]).tolist() == [[0.25, 1, 0.25, 0, 0, 0]]


def test_a_word_moves_to_what_it_is_said_of_and_an_unused_one_stays():
    usage = Usage.of(WORDS, [LAWN, MEAL] * 20, COUNTING)
    directions = usage.fitted_directions(np.eye(len(TAGS)))
    assert directions[GRASS, DOG] > 0.3 > 0 > directions[GRASS, PIZZA]
    assert directions[HERON, HERON] == pytest.approx(1)
    assert usage.log_repeats()[DOG] > usage.log_repeats()[HERON] > usage.log_repeats()[BALL]


def test_a_users_word_moves_as_the_word_that_it_resembles_does():
    own = np.eye(len(TAGS))
    usage = Usage.of(WORDS, [LAWN, MEAL] * 20, COUNTING).map_for_any_word(own)
    (lawn,) = Reference(0 * own[0], own, own[:0], usage).directions(own[[GRASS]] + 0.2 * own[[HERON]])
    assert lawn.argmax() == GRASS and lawn[DOG] > 0.15 > 0 > lawn[PIZZA]


def test_a_theme_collected_by_the_hundred_does_not_count_by_the_hundred():
    usage = Usage.of(WORDS, [LAWN] * 100 + [MEAL], COUNTING)
    assert 1 < usage.weights[:100].sum() / usage.weights[100] < 5


def test_calibration_recovers_the_line_that_made_the_labels():
    random = np.random.default_rng(0)
    logits = random.uniform(-3, 3, 50_000)
    named = random.random(len(logits)) < expit(2 * logits + 1)
    constants = {"bias": np.array([1.0]), "shift": np.array(0.5), "slopes": np.ones(2), "preference": [3]}
    found = calibrated(constants, logits, named)
    assert [*found["bias"], *found["slopes"], found["shift"]] == pytest.approx([2] * 4, abs=0.1)
    assert found["preference"] == [3]
