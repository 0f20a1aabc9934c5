"""LEML-DPP and MLMG-DPP."""

from dataclasses import replace
from functools import partialmethod

import numpy as np
import pytest
from scipy import sparse

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.data.demo import demo_dataset
from d2ia_tf.errors import InputError
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.mlmg import method as mlmg_dpp
from d2ia_tf.research.methods.mlmg import solver as mlmg
from d2ia_tf.research.methods.planning import make_plans
from d2ia_tf.research.training.plan import train
from d2ia_tf.research.training.recipe import Changes
from d2ia_tf.research.training.run import Run

DEMO = demo_dataset()
ONE_SETTING = {
    "leml-dpp": {"ranks": 100, "ridges": 0.01},
    "mlmg-dpp": {"neighbours": 20, "tag_smoothings": 0.01},
}


def trained(method, dataset, folder, **settings):
    return train(make_plans([method], Changes(settings))[0], dataset, folder)


@pytest.fixture(autouse=True)
def validate_with_three_tags(monkeypatch):
    """Tracing the sampler for a second size would double the time."""

    monkeypatch.setattr(Run, "validation_f1_of", partialmethod(Run.validation_f1_of, sizes=[3]))


def test_leml_chooses_on_validation_and_saves_a_tagger_of_distinct_subsets(tmp_path):
    result = trained("leml-dpp", DEMO, tmp_path, ranks=[1, 99, 999], ridges=0.01)
    chosen = result.tagger.about["chosen"]
    assert [trial["rank"] for trial in chosen["trials"]] == [1, 32]
    assert chosen["rank"] == 32 and chosen["trials"][1]["f1"] > chosen["trials"][0]["f1"] + 10
    scores = Tagger.load(tmp_path / "model.keras")(DEMO.features).numpy()
    np.testing.assert_array_equal(scores, result.tagger(DEMO.features))
    assert (scores.min(axis=1) == 0).all() and (scores.max(axis=1) == 1).all()


def test_mlmg_chooses_on_validation_and_keeps_the_hierarchy(tmp_path):
    result = trained("mlmg-dpp", DEMO, tmp_path, neighbours=[1, 20], tag_smoothings=0.01, tolerance=1e-3)
    assert result.history["chosen"]["neighbours"] == 20
    assert not (tmp_path / "model.keras").exists()
    qualities, rows = result.outcome.qualities, DEMO.rows("test")
    assert all((qualities[:, parent] >= qualities[:, child]).all() for child, parent in DEMO.vocabulary.edges)
    truth = DEMO.labels[rows].toarray()
    assert qualities[rows][truth].mean() > 2 * qualities[rows][~truth].mean()


@pytest.mark.parametrize("method", ONE_SETTING)
def test_hidden_labels_and_the_features_scale_change_nothing(method, tmp_path):
    hidden = np.union1d(DEMO.rows("test"), DEMO.rows("validation"))
    order = np.arange(len(DEMO))
    order[hidden] = np.roll(hidden, 1)
    other = replace(DEMO, labels=sparse.csr_array(DEMO.labels[order]), features=DEMO.features * 2**20)
    scores = []
    for index, dataset in enumerate((DEMO, other)):
        result = trained(method, dataset, tmp_path / str(index), hold_out=True, **ONE_SETTING[method])
        scores.append(result.outcome.scores(np.arange(len(DEMO))))
    np.testing.assert_allclose(*scores, atol=1e-4)


@pytest.mark.parametrize("method", ONE_SETTING)
def test_one_training_image_is_enough(method, tmp_path):
    tiny = Dataset.from_arrays(DEMO.vocabulary, DEMO.features[:2], DEMO.raw_labels[:2], ["train", "test"])
    result = trained(method, tiny, tmp_path, **ONE_SETTING[method])
    scores = result.outcome.scores(np.arange(2))
    np.testing.assert_array_equal(scores[1] > 0.5, tiny.labels.toarray()[0])


def test_mlmg_refuses_a_size_that_cannot_fit_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(mlmg, "MAX_BYTES", 2**20)
    monkeypatch.delattr(mlmg_dpp, "image_graph")
    with pytest.raises(InputError, match="1,200 images with"):
        trained("mlmg-dpp", DEMO, tmp_path)


def test_an_empty_grid_is_refused(tmp_path):
    with pytest.raises(InputError, match="at least one value of ridge"):
        trained("leml-dpp", DEMO, tmp_path, ridges=[])
