import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from d2ia_tf import Dataset, Tagger, Vocabulary, evaluate
from d2ia_tf.models.calibration import platt_scaling
from d2ia_tf.research.methods.d2ia_plus.path_scorer import PathTargets
from d2ia_tf.research.methods.planning import make_plans
from d2ia_tf.research.training.plan import train
from d2ia_tf.research.training.recipe import Changes


def trained(dataset, folder, **settings):
    return train(make_plans(["d2ia-plus"], Changes({"hidden_units": 64} | settings))[0], dataset, folder, k=2)


def test_only_a_tag_whose_score_varies_is_graded():
    vocabulary = Vocabulary.from_hierarchy(["cat", "animal", "sky"], [("cat", "animal")])
    labels = vocabulary.complete(vocabulary.encode([["cat"], ["animal", "sky"], ["sky"]]))
    targets = PathTargets(vocabulary, labels, np.arange(3))
    assert targets.graded.tolist() == [1]
    np.testing.assert_allclose(targets(np.arange(3))["shares"][:, 0], [0.7, 1, 0])
    assert targets(np.arange(3))["true_paths"].tolist() == [1, 2, 1]


def test_it_learns_stops_early_and_saves_a_calibrated_tagger(demo, tmp_path):
    result = trained(demo, tmp_path, learning_rate=0.02, patience=2)
    early, final = (curve["epochs"] for curve in result.history["curves"])
    assert len(final) == np.argmin([epoch["validation_loss"] for epoch in early]) + 1 == len(early) - 2
    assert all("validation_f1" in epoch for epoch in early)

    tagger = Tagger.load(tmp_path / "model.keras")
    np.testing.assert_array_equal(tagger(demo.features), result.tagger(demo.features))
    single, ensemble = evaluate(tagger, demo, 3)["scores"]
    assert single["f1"] > 60 and ensemble["mean_paths"] > single["mean_paths"]
    assert single["conflict_rate"] == ensemble["conflict_rate"] == 0
    rows = demo.rows("test")
    records = tagger.tag(demo.features[rows], subsets=5)
    found = [list(map(set, record["subsets"])) for record in records]
    assert not any(one <= other for subsets in found for one, other in itertools.permutations(subsets, 2))
    pairs = zip(records, demo.vocabulary.decode(demo.labels[rows]), strict=True)
    errors = [score - (tag in truth) for record, truth in pairs for tag, score in record["scores"].items()]
    assert abs(np.mean(errors)) < 0.04 and tagger.scorer.slope.numpy() != 1


def test_hidden_labels_and_the_features_scale_change_nothing(demo, tmp_path):
    order = np.arange(len(demo))
    order[demo.rows("test")] = demo.rows("test")[::-1]
    other = replace(demo, features=demo.features * 128, labels=demo.labels[order])
    runs = [trained(dataset, tmp_path / str(n), epochs=1) for n, dataset in enumerate((demo, other))]
    np.testing.assert_allclose(*(run.tagger(run.outcome.inputs.features) for run in runs), atol=1e-5)


def test_two_images_and_no_hierarchy_are_enough(tmp_path):
    tiny = Dataset.from_arrays(Vocabulary.from_hierarchy(list("ab")), np.eye(2), np.eye(2), ["train"] * 2)
    record, _ = trained(tiny, tmp_path, epochs=2).tagger.tag(np.eye(2), k=2)
    assert sorted(record["ensemble"]) == ["a", "b"] and all(0 < s < 1 for s in record["scores"].values())


def test_a_root_that_only_heads_other_tags_is_never_shown(tmp_path):
    vocabulary = Vocabulary.from_hierarchy(
        ["beach", "city", "places"], [("beach", "places"), ("city", "places")]
    )
    tiny = Dataset.from_arrays(vocabulary, np.eye(2), np.eye(2, 3), ["train"] * 2)
    trained(tiny, tmp_path, epochs=1)
    records = Tagger.load(tmp_path / "model.keras").tag(np.eye(2), k=1, diversity=1)
    assert all(sorted(record["ensemble"]) == ["beach", "city"] for record in records)


def test_platt_scaling_recovers_the_line_and_stays_put_without_evidence():
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 3, 20_000)
    truth = generator.random(len(logits)) < expit(0.5 * logits - 1)
    assert platt_scaling(logits, truth) == pytest.approx((0.5, -1), abs=0.05)
    assert platt_scaling(logits[:0], truth[:0]) == (1, 0)
