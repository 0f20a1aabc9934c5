import json
from pathlib import Path

import numpy as np
import pytest

from d2ia_tf import Dataset, Tagger
from d2ia_tf.data.readers.tag_files import read_tags
from d2ia_tf.models.scorer import linear_scorer
from d2ia_tf.models.selectors import HeaviestDraws
from d2ia_tf.research.methods.d2ia.discriminator import Discriminator
from d2ia_tf.research.training.run import Run
from d2ia_tf.semantics.people import Crowd

ROWS = """image,split,person,tags
a,train,ann,dog;grass
a,train,bo,dog;ball
b,train,ann,dog;lynx
b,train,bo,grass;ball
c,test,ann,dog;grass;ball;kite
c,test,bo,dog
"""


@pytest.fixture
def prepared(d2ia):
    Path("people.csv").write_text(ROWS)
    np.save("features.npy", np.eye(3))
    flags = ["--tags=people.csv", "--features=features.npy", "--min-count=2", "--out=people.h5"]
    assert d2ia("prepare", *flags).status == 0
    return Dataset.load("people.h5")


def test_scores_are_against_all_that_people_said(d2ia, prepared):
    assert prepared.vocabulary.tags == ("ball", "dog", "grass")
    scorer = linear_scorer(np.zeros((3, 3)), np.array([-99, 9, -50]), "exp")
    Tagger(scorer, HeaviestDraws(prepared.vocabulary), 3).save("dog.keras")
    results = json.loads(
        d2ia("evaluate", "--dataset=people.h5", "--model=dog.keras", "--k=1", "--format=json").out
    )
    single, ensemble = results["scores"]
    assert single["agreement"] == pytest.approx(100 * (2 / 5 + 1) / 2)  # the dropped kite still counts
    assert ensemble["coverage"] == pytest.approx(100 * 2 / 5)
    assert results["people"] == {"agreement": pytest.approx(40), "union_size": 4}


def test_peoples_rows_are_the_discriminators_true_subsets(d2ia, prepared, monkeypatch):
    fit, seen = Run.fit, []

    def spying(run, phase, model, rows, **options):
        if isinstance(getattr(model, "discriminator", None), Discriminator):
            seen.append(options["targets"](rows)["true_subsets"])
        return fit(run, phase, model, rows, **options)

    monkeypatch.setattr(Run, "fit", spying)
    flags = ["--set=dia.steps=1", "--set=epochs=0", "--set=pretrain_epochs=0"]
    assert d2ia("train", "--dataset=people.h5", "--method=d2ia", "--k=2", *flags, "--out=out").status == 0
    names = [
        {" ".join(prepared.vocabulary.tags[t] for t in s if t >= 0) for s in image} - {""}
        for image in seen[0]
    ]
    assert names == [{"dog grass", "ball dog"}, {"dog", "ball grass"}]


@pytest.mark.parametrize(
    ("tag", "f1"), [("Dog", 1), ("hunting dog", 1), ("dogs", 1), ("hot dog", 0), ("puppy", 0)]
)
def test_a_tag_that_no_one_used_counts_as_its_last_word_or_its_singular(tag, f1):
    assert Crowd([(("dog",),), (("hot dog",),)]).agreement([0], [[tag]]) == [f1]


def test_peoples_own_figures_on_flickr8k(shared):
    table = read_tags(shared / "data/flickr8k/people.csv")
    crowd, rows = (
        Crowd([row.people for row in table]),
        [i for i, row in enumerate(table) if row.split == "test"],
    )
    assert (crowd.own_agreement(rows), crowd.own_union_size(rows)) == pytest.approx((0.471, 7.46), rel=2e-3)
