"""The tuned methods, --init, the released weights, and whether the GAN learns; all through the commands."""

import json
from dataclasses import replace
from functools import partialmethod
from pathlib import Path

import numpy as np
import pytest

from d2ia_tf import Tagger, evaluate
from d2ia_tf.models.scorer import linear_scorer
from d2ia_tf.models.selectors import HeaviestDraws
from d2ia_tf.research.training.run import Run


def sets(*settings):
    return [f"--set={each}" for each in settings]


def single_f1(folder="out"):
    scores = json.loads(Path(folder, "results.json").read_text())["scores"]
    return {row["method"]: row["f1"] for row in scores if row["subset"] == "single"}


def chosen(folder):
    return json.loads(Path(folder, "history.json").read_text())["chosen"]


def test_the_tuned_methods_choose_on_validation(d2ia, monkeypatch):
    monkeypatch.setattr(Run, "validation_f1_of", partialmethod(Run.validation_f1_of, sizes=[3]))
    start = [
        "steps=1",
        "batch_size=16",
        "learning_rates=1e-9,0.01",
        "weight_decays=0.001",
        "spare_candidates=2,3",
    ]
    flags = sets(*(f"dia-tuned.{each}" for each in start), "optimizers=adam", "rate_factors=0,30", "epochs=8")
    flags += sets("pretrain_epochs=0", "control=false")
    assert d2ia("train", "--dataset=demo", "--method=d2ia-tuned", *flags, "--out=out").status == 0

    dia, gan = chosen("out/dia-tuned"), chosen("out")
    rates, spares = dia["trials"][:2], dia["trials"][2:]
    assert dia["learning_rate"] == 0.01 == max(rates, key=lambda trial: trial["f1"])["learning_rate"]
    assert dia["spare_candidates"] == max(spares, key=lambda trial: trial["f1"])["spare_candidates"]
    for folder in ("out/dia-tuned", "out"):
        assert Tagger.load(f"{folder}/model.keras").selector.spare_candidates == dia["spare_candidates"]
    assert gan["rate_factor"] == max(gan["trials"], key=lambda trial: trial["f1"])["rate_factor"] == 30
    assert Path("out/state/trial-start.npz").exists()


def test_the_gan_learns(d2ia, demo):
    tags = len(demo.vocabulary)
    random = linear_scorer(np.random.default_rng(0).normal(0, 0.2, (32, tags)), np.zeros(tags), "exp")
    Tagger(random, HeaviestDraws(demo.vocabulary), 32).save("random.keras")
    flags = sets("optimizer=adam", "generator_rate=0.03", "pretrain_epochs=1", "epochs=8", "control=false")
    flags += ["--init=random.keras", "--k=2", "--out=out"]
    assert d2ia("train", "--dataset=demo", "--method=d2ia", *flags).status == 0
    taggers = (Tagger.load(f"out/{name}.keras") for name in ("before-fine-tuning", "model"))
    before, after = (evaluate(tagger, demo, 2)["scores"][0]["f1"] for tagger in taggers)
    assert after > before + 8


def test_init_is_where_dia_and_the_generator_start(d2ia, demo):
    generator = np.random.default_rng(0)
    kernel, bias = (
        generator.normal(size=(32, len(demo.vocabulary))),
        generator.normal(size=len(demo.vocabulary)),
    )
    Tagger(linear_scorer(kernel, bias, "exp"), HeaviestDraws(demo.vocabulary), 32).save("start.keras")
    train = ["train", "--dataset=demo", "--k=2"]
    untrained = sets("pretrain_epochs=0", "epochs=0", "bias_scale=0")
    assert d2ia(*train, "--method=d2ia", "--init=start.keras", *untrained, "--out=gan").status == 0
    assert not Path("gan/dia").exists()
    # From a generator, DIA takes the bias without its offset.
    still = sets("steps=1", "learning_rate=0")
    assert d2ia(*train, "--method=dia", "--init=gan/model.keras", *still, "--out=dia").status == 0
    for folder, offset in (("gan", -10), ("dia", 0)):
        weights = Tagger.load(f"{folder}/model.keras").scorer.get_weights()
        np.testing.assert_allclose(weights[0], kernel, atol=1e-5)
        np.testing.assert_allclose(weights[-1], bias + offset, atol=1e-5)
    assert "cannot start from --init" in d2ia(*train, "--method=lsep", "--init=start.keras", "--out=x").err


def test_released_weights_serve_unless_dia_is_retrained(d2ia, demo):
    tags = len(demo.vocabulary)
    replace(demo, released_weights=(np.zeros((32, tags), "f4"), np.arange(tags, dtype="f4"))).save("data.h5")
    command = ["reproduce", "--dataset=data.h5", "--methods=dia", "--k=3"]
    assert "released weights" in d2ia(*command, "--out=released").out
    assert "released weights" not in d2ia(*command, "--retrain-dia", "--out=trained").out
    assert not Tagger.load("released/dia/seed0/model.keras").scorer.get_weights()[0].any()
    assert single_f1("trained")["dia"] > single_f1("released")["dia"] + 20


def test_a_run_that_began_without_the_offset_goes_on_without_it(d2ia, refused):
    command = [
        "train",
        "--dataset=demo",
        "--method=d2ia",
        *sets("dia.steps=1", "pretrain_epochs=0", "epochs=0"),
    ]
    assert d2ia(*command, "--out=out").status == 0
    stored = json.loads(Path("out/run.json").read_text())
    for added in ("bias_offset", "start_bias", "control", "peoples_subsets"):
        del stored["recipe"][added]
    Path("out/run.json").write_text(json.dumps(stored))
    for path in (Path("out/history.json"), *Path("out").glob("*.keras")):
        path.unlink()

    assert "its recipe.bias_offset is 0.0, not -7.0" in refused(*command, "--set=bias_offset=-7", "--out=out")
    assert d2ia(*command, "--out=out").status == 0
    assert Tagger.load("out/model.keras").scorer.get_weights()[-1] == pytest.approx(0, abs=0.05)
    assert not Path("out/control.keras").exists()


def test_with_folds_an_image_is_scored_by_a_start_that_never_saw_it(d2ia, demo, monkeypatch):
    seen, fit = {}, Run.fit

    def spying(run, phase, model, rows, **options):
        progress = fit(run, phase, model, rows, **options)
        seen[phase] = rows, model, options.get("targets")
        return progress

    monkeypatch.setattr(Run, "fit", spying)
    start = ["steps=2", "learning_rates=1", "weight_decays=0.001", "spare_candidates=3"]
    flags = sets(*(f"dia-tuned.{each}" for each in start), "optimizers=adam", "rate_factors=1", "folds=2")
    flags += sets("pretrain_epochs=0", "epochs=0", "control=false", "bias_scale=0", "bias_offset=0")
    assert d2ia("train", "--dataset=demo", "--method=d2ia-tuned", "--k=1", *flags, "--out=out").status == 0
    (trained_on, fold, _), (rows, gan, targets) = seen["fold-1"], seen["fine-tuning"]
    unseen = np.setdiff1d(rows, trained_on)
    logits = gan.generator(demo.features[unseen]) + targets(unseen)["logit_shifts"]
    assert len(unseen) == len(rows) // 2
    np.testing.assert_allclose(logits, fold(demo.features[unseen]), atol=1e-4)
