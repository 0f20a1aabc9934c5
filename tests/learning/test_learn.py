"""The fit and its account, on synthetic embeddings."""

from pathlib import Path

import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit

from d2ia_tf.learning.examples import Example
from d2ia_tf.learning.fitting import APPLIES, GIVEN, Evidence, fit
from d2ia_tf.learning.labels import Labels
from d2ia_tf.learning.validation import cross_validate, group_photos
from d2ia_tf.semantics.vocabulary import Vocabulary

TAGS = Vocabulary.from_hierarchy(["cat", "animal", "new york", "kite"], [("cat", "animal")])
CAT, ANIMAL, TOWN, KITE = range(4)
PHOTOS = 120
IS_CAT = np.arange(PHOTOS) % 4 == 0


@pytest.fixture
def evidence():
    """Cats differ from the rest along one axis, and no word sees anything."""
    random = np.random.default_rng(0)
    summaries = random.normal(size=(PHOTOS, 16)).astype(np.float32)
    summaries[IS_CAT, 0] += 6
    return Evidence(
        summaries, np.repeat(random.normal(-3, 0.3, (PHOTOS, 1, len(TAGS))), 2, axis=1).astype("f2")
    )


def truth_of(said):
    examples = [Example(Path(), **said(photo)) for photo in range(PHOTOS)]
    return Labels.of(examples, TAGS).targets(np.ones(len(TAGS), bool))


def scores(evidence, truth, head=APPLIES):
    weights = fit(evidence, truth, np.arange(PHOTOS))
    start = weights.slope[head] * evidence.starts[:, head]
    return expit(start + evidence.summaries @ weights.kernel[:, head] + weights.bias[head])


def verdicts(evidence, truth, names=("",) * PHOTOS):
    groups = group_photos(evidence.summaries, names)
    account = cross_validate(
        evidence, truth, groups, TAGS.tags, lambda logits, banned: (logits[:, 0] > 0) & ~banned
    )
    return {row.tag: row.verdict for row in account.tags}


def test_the_fit_is_the_likeliest_one_under_its_prior(evidence):
    known = np.arange(PHOTOS) < 60
    truth = truth_of(lambda n: {"accepted" if IS_CAT[n] else "rejected": ("cat",)} if known[n] else {})
    centred = evidence.summaries - evidence.summaries.mean(axis=0)
    inputs = np.c_[centred * np.sqrt(7 / np.square(centred).sum(axis=1).mean()), np.full(PHOTOS, np.sqrt(3))]
    start, signs = evidence.starts[:, APPLIES, CAT].astype(float), np.where(IS_CAT, -1, 1)

    def loss(weights):
        return np.logaddexp(0, signs * (start + inputs @ weights))[known].sum() + weights @ weights / 2

    best = optimize.minimize(loss, np.zeros(17)).x
    assert scores(evidence, truth)[:, CAT] == pytest.approx(expit(start + inputs @ best), abs=0.01)


def test_an_unreviewed_tag_is_unknown_and_a_rejected_one_is_false(evidence):
    def cats_score(on_the_rest):
        truth = truth_of(lambda n: {"accepted": ("cat",)} if IS_CAT[n] and n < 32 else on_the_rest)
        return scores(evidence, truth)[IS_CAT, CAT][8:].mean()

    unknown = cats_score({"accepted": ("kite",), "suggested": ("cat",)})
    assert unknown == pytest.approx(cats_score({})) and unknown > 0.7
    assert cats_score({"rejected": ("cat",)}) < 0.35


def test_examples_without_counter_examples_do_not_raise_a_tag_everywhere(evidence):
    truth = truth_of(lambda n: {"accepted": ("new york",)} if n % 3 else {})
    assert np.median(scores(evidence, truth)[:, TOWN]) < 0.15
    assert verdicts(evidence, truth)["new york"] == "left out"


def test_keywords_teach_their_tags_and_leave_an_unused_word_its_score(evidence):
    truth = truth_of(
        lambda n: {"keywords": ("cat" if IS_CAT[n] else "animal",) + ("new york",) * (n % 5 < 2)}
    )
    applies, given = scores(evidence, truth), scores(evidence, truth, GIVEN)
    assert applies[IS_CAT, CAT].mean() > 0.8 and applies[~IS_CAT, CAT].mean() < 0.1
    assert applies[:, KITE] == pytest.approx(expit(evidence.starts[:, APPLIES, KITE].astype(float)))
    assert given[IS_CAT, ANIMAL].mean() < 0.2 and given[~IS_CAT, ANIMAL].mean() > 0.8
    expected = {"cat": "trusted", "animal": "check", "new york": "left out", "kite": "word only"}
    assert verdicts(evidence, truth) == expected


def test_a_tag_is_not_trusted_for_recognising_the_twins_of_its_examples(evidence):
    """Bursts of six near-copies, and a town that has nothing to do with what they show."""
    random = np.random.default_rng(1)
    summaries = np.repeat(random.normal(size=(PHOTOS // 6, 64)), 6, axis=0) + random.normal(
        0, 0.05, (PHOTOS, 64)
    )
    bursts = Evidence(summaries.astype(np.float32), evidence.starts)
    truth = truth_of(lambda n: {"keywords": ("new york" if n // 6 % 3 == 0 else "kite",)})
    assert verdicts(bursts, truth)["new york"] == "left out"
    assert verdicts(bursts, truth, names=range(1, PHOTOS + 1))["new york"] == "trusted"
