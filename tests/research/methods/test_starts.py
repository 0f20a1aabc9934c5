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
from d2ia_tf.research.methods.d2ia.method import _rates
from d2ia_tf.research.methods.dia.method import linear_weights
from d2ia_tf.research.methods.registry import find_method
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
        "bias_inputs=1",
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
    for folder in ("gan", "dia"):
        weights = linear_weights(Tagger.load(f"{folder}/model.keras"))
        np.testing.assert_allclose(weights[0], kernel, atol=1e-5)
        np.testing.assert_allclose(weights[1], bias, atol=1e-5)
    # The offset follows the start's logits.
    logits = Tagger.load("gan/model.keras").scorer(demo.features[demo.rows("train")])
    assert np.max(logits, axis=1).mean() == pytest.approx(-1, abs=0.01)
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
    for added in ("bias_offset", "start_bias", "control", "peoples_subsets", "constant_control"):
        del stored["recipe"][added]
    Path("out/run.json").write_text(json.dumps(stored))
    for path in (Path("out/history.json"), *Path("out").glob("*.keras")):
        path.unlink()

    assert "its recipe.bias_offset is 0.0, not -7.0" in refused(*command, "--set=bias_offset=-7", "--out=out")
    assert d2ia(*command, "--out=out").status == 0
    assert Tagger.load("out/model.keras").scorer.get_weights()[-1] == pytest.approx(0, abs=0.05)
    assert not Path("out/control.keras").exists()


def test_a_run_that_began_under_former_defaults_is_kept_and_its_control_is_not_believed(d2ia):
    flags = ["reproduce", "--dataset=demo", "--methods=d2ia", "--k=1", "--out=out"]
    flags += sets("dia.steps=1", "pretrain_epochs=0", "epochs=0")
    assert "No discriminator helps" in d2ia(*flags, *sets("bias_offset=-10")).out
    stored = json.loads((path := Path("out/d2ia/k1-seed0/run.json")).read_text())
    del stored["recipe"]["constant_control"], stored["start"]["recipe"]["feature_length"]
    path.write_text(json.dumps(stored))
    said = " ".join(d2ia(*flags).out.split())
    assert "began with: bias_offset=-10.0, constant_control=True" in said and "is not tested here" in said


def test_a_tuned_methods_grid_holds_its_untuned_settings():
    dia, tuned = (find_method(name).recipe for name in ("dia", "dia-tuned"))
    assert dia.learning_rate in tuned.learning_rates and dia.weight_decay in tuned.weight_decays
    assert dia.bias_input in tuned.bias_inputs and dia.feature_length == tuned.feature_length
    gan, tuned = (find_method(name).recipe for name in ("d2ia", "d2ia-tuned"))
    grid = [_rates(name, factor) for name in tuned.optimizers for factor in tuned.rate_factors]
    assert pytest.approx((gan.optimizer, gan.generator_rate, gan.discriminator_rate)) in list(
        map(tuple, grid)
    )


def test_the_features_unit_changes_nothing_but_the_authors_own_are_taken_as_they_are(d2ia, demo):
    flags = sets("dia.steps=20", "pretrain_epochs=1", "epochs=1", "generator_rate=0.1", "control=false")
    logits = []
    for name, factor in (("a", 1), ("b", 5)):
        replace(demo, features=factor * demo.features).save(f"{name}.h5")
        command = ["train", f"--dataset={name}.h5", "--method=d2ia", "--k=1", *flags, f"--out={name}"]
        assert d2ia(*command).status == 0
        logits.append(Tagger.load(f"{name}/model.keras").scorer(factor * demo.features))
    np.testing.assert_allclose(*logits, atol=0.02)
    run = Run("dia", find_method("dia").recipe, replace(demo, paper_name="espgame"), 3, 0, Path())
    assert run.papers_feature_scale(3) == 1 != run.feature_scale(3)
