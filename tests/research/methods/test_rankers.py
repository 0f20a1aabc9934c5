from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.data.demo import demo_dataset
from d2ia_tf.errors import InputError
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.planning import make_plans
from d2ia_tf.research.methods.rankers import method as rankers
from d2ia_tf.research.methods.registry import find_method
from d2ia_tf.research.training.checkpoint import Checkpoint
from d2ia_tf.research.training.evaluation import decision_scores
from d2ia_tf.research.training.folder import write_json
from d2ia_tf.research.training.plan import train
from d2ia_tf.research.training.recipe import Changes
from d2ia_tf.research.training.run import Run

DEMO = demo_dataset()
SHORT = {"epochs": 2, "learning_rate": 0.1, "decision_epochs": 2}


def trained(dataset, folder, **settings):
    return train(make_plans(["lsep"], Changes(SHORT | settings))[0], dataset, folder).tagger


def test_a_ranker_chooses_on_unseen_rows_and_saves_four_decisions(tmp_path, monkeypatch):
    rows_of, fit = {}, Run.fit

    def recording_fit(run, phase, model, rows, **settings):
        rows_of[phase] = rows
        return fit(run, phase, model, rows, **settings | {"watch": None})

    monkeypatch.setattr(Run, "fit", recording_fit)
    tagger = trained(replace(DEMO, features=DEMO.features * 1e6), tmp_path, weight_decays=[100, 0.01])
    assert tagger.about["chosen"]["weight_decay"] == 0.01
    assert set(tagger.about["chosen"]["decision_cuts"]) == {"label-count", "label-thresholds"}
    assert [phase for phase in rows_of if not phase.startswith("trial")] == ["ranker"]
    assert "trial-folds" in rows_of
    for phase, rows in rows_of.items():
        unseen = DEMO.rows("validation") if phase.startswith("trial") else []
        np.testing.assert_array_equal(rows, np.setdiff1d(DEMO.rows("train"), unseen))

    loaded, dataset = Tagger.load(tmp_path / "model.keras"), replace(DEMO, features=DEMO.features * 1e6)
    scores = {row["decision"]: row for row in decision_scores(loaded, dataset, DEMO.rows("test"))}
    assert set(scores) == {"top-k", "threshold", "label-count", "label-thresholds"}
    assert min(row["overall_f1"] for row in scores.values()) > 55  # chance is about 10
    decided = [set(record["ensemble"]) for record in loaded.tag(dataset.features[:99], decision="threshold")]
    assert decided == list(map(set, DEMO.vocabulary.decode(loaded(dataset.features[:99]).numpy() > 0.5)))
    for ours, saved in zip(tagger.get_weights(), loaded.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, saved)


def test_a_tiny_run_with_sampled_pairs_resumes_to_the_same_weights(tmp_path, monkeypatch):
    tiny = Dataset.from_arrays(DEMO.vocabulary, DEMO.features[:4], DEMO.labels[:4])
    tiny, settings = replace(tiny, raw_labels=None), {"weight_decays": 0.01, "pairs": 5, "hold_out": True}
    unbroken = trained(tiny, tmp_path / "unbroken", **settings)
    save, stops = Checkpoint.save, [False, True, False, False, True, False, False, False, True]

    def save_and_sometimes_stop(checkpoint):
        save(checkpoint)
        if stops and stops.pop(0):
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_sometimes_stop)
    for _ in ("in the ranker", "in the folds", "in a decision"):
        with pytest.raises(KeyboardInterrupt):
            trained(tiny, tmp_path / "broken", **settings)
    resumed = trained(tiny, tmp_path / "broken", **settings)
    for ours, theirs in zip(unbroken.get_weights(), resumed.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_stored_run_without_folds_keeps_the_posters_way(tmp_path, monkeypatch):
    phases = []

    def skipped_fit(run, phase, *_, **__):
        phases.append(phase)
        return SimpleNamespace(best_epoch=1)

    monkeypatch.setattr(Run, "fit", skipped_fit)
    [plan] = make_plans(["lsep"], Changes({"weight_decays": 0.01}))
    stored = plan.identity(DEMO, 3, 0)
    del stored["recipe"]["decision_folds"]
    write_json(tmp_path / "run.json", stored)
    assert "decision_cuts" not in train(plan, DEMO, tmp_path).history["chosen"]
    decisions = ["label-count", "label-thresholds"]
    assert phases == ["trial-1", *(f"trial-{name}" for name in decisions), "ranker", *decisions]


def test_one_fold_is_refused():
    with pytest.raises(InputError, match="decision_folds must be 0, or from 2"):
        make_plans(["lsep"], Changes({"decision_folds": 1}))


@pytest.mark.parametrize(
    ("method", "loss"),
    [
        ("lsep", "LsepLoss"),
        ("warp", "WarpLoss"),
        ("ranking", "PairwiseHingeLoss"),
        ("bp-mll", "BpMllLoss"),
        ("softmax", "SoftmaxLoss"),
    ],
)
def test_each_method_has_its_loss_and_as_many_trials_as_the_others(method, loss, monkeypatch):
    monkeypatch.setattr(rankers, "train_ranker", lambda run, loss: type(loss).__name__)
    method = find_method(method)
    assert method.train(SimpleNamespace(recipe=method.recipe)) == loss
    assert len(method.recipe.weight_decays) == len(find_method("lsep").recipe.weight_decays)
