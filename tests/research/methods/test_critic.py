"""`d2ia-critic`, the ways of choosing, and the hooks that they are built with."""

import ast
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import d2ia_tf
from d2ia_tf.dpp.choosing import best_different
from d2ia_tf.research.methods.critic import calibrated, method, networks
from d2ia_tf.research.training.recipe import SamplingRecipe
from d2ia_tf.semantics.metrics import padded
from tests import processes

FLAGS = ["--dataset=demo", "--k=2"]
SHORT = ["start=dia", "dia.steps=30", "critic_steps=60", "steps=60", "generator_rate=0.02"]


def single(folder):
    scores = json.loads(Path(folder, "results.json").read_text())["scores"]
    return {row["method"]: row for row in scores if row["subset"] == "single"}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("critic")
    settings = [f"--set={each}" for each in SHORT]
    assert processes.run("reproduce", *FLAGS, "--methods=d2ia-critic", *settings, f"--out={folder}") == 0
    return folder


def test_the_critic_chooses_better_than_chance_and_rewards_better_than_its_control(out, d2ia):
    rows = single(out)
    critic, heaviest = rows["d2ia-critic"], rows["d2ia-critic (heaviest)"]
    assert critic["mean_draw_f1"] == pytest.approx(heaviest["mean_draw_f1"])  # the same draws
    assert critic["f1"] > critic["mean_draw_f1"] + 2 and critic["f1"] != heaviest["f1"]
    assert critic["versus"]["d2ia-critic (control)"]["mean_draw_f1"]["interval"][0] > 2
    assert rows["d2ia-critic (no critic)"]["f1"] > rows["dia"]["mean_draw_f1"] + 4
    assert "d2ia-critic over (calibrated)" in (out / "tables.md").read_text("utf-8")

    def evaluated(*more):
        model = f"--model={out / 'd2ia-critic/k2-seed0/model.keras'}"
        return json.loads(d2ia("evaluate", *FLAGS, model, "--format=json", *more).out)["scores"][0]["f1"]

    assert evaluated() == critic["f1"] and evaluated("--set=choosing=heaviest") == heaviest["f1"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("choosing=best", "one of heaviest, calibrated, critic"),
        ("aim=agreement", "needs tags from several people"),
        ("draws_per_noise=10", "for a generator with noise"),
        ("epochs=1", "unknown setting 'epochs'"),
    ],
)
def test_sampling_settings_that_cannot_act_are_refused(out, refused, setting, message):
    assert message in refused(
        "evaluate", *FLAGS, f"--model={out / 'dia/seed0/model.keras'}", f"--set={setting}"
    )


def test_the_critic_uses_only_public_names():
    for module in (method, networks):
        nodes = ast.walk(ast.parse(Path(module.__file__).read_text("utf-8")))
        imports = (node for node in nodes if isinstance(node, ast.ImportFrom) and "d2ia_tf" in node.module)
        names = {alias.name for node in imports if node.module != networks.__name__ for alias in node.names}
        assert names and names <= set(d2ia_tf.__all__)


def test_a_transductive_method_chooses_by_the_setting_too(d2ia):
    flags = ["reproduce", *FLAGS, "--methods=mlmg-dpp", "--set=neighbours=10", "--set=tag_smoothings=0.01"]
    found = []
    for way in ("heaviest", "calibrated", "calibrated"):  # the last from the finished run
        assert d2ia(*flags, f"--set=choosing={way}", f"--out={way}").status == 0
        found.append((row := single(way)["mlmg-dpp"])["f1"])
    assert found[0] != found[1] == found[2] > row["mean_draw_f1"] + 4


def test_both_choosers_aim_at_the_agreement_that_is_scored(demo, tmp_path):
    said = [(("cat", "sky"), ("sky",)), (("dog", "sea", "sky"),)]
    dataset, rows = replace(demo, people=tuple(said * (len(demo) // 2))), np.arange(2)
    subsets = [["cat", "sky"], ["dog"]]
    indices = tf.constant(padded(demo.vocabulary.encode(subsets))[:, None], tf.int32)
    gan = d2ia_tf.Gan(d2ia_tf.Generator(len(demo.vocabulary)), d2ia_tf.Discriminator(demo.vocabulary))
    people = tf.cast(gan.targets_for(dataset, rows)(rows)["true_subsets"], tf.int32)
    found = method._agreement(d2ia_tf.Draws(None, indices, None, None, people))[:, 0]
    np.testing.assert_allclose(found, dataset.crowd.agreement(rows, subsets), 1e-6)

    run = d2ia_tf.Run("x", SamplingRecipe(aim="agreement"), dataset, 2, 0, tmp_path)
    shares, sizes = calibrated._truth(run, rows)
    assert [shares[0, demo.vocabulary.tags.index(tag)] for tag in ("cat", "sky", "dog")] == [0.5, 1, 0]
    assert list(sizes) == [1.5, 3]


def test_a_repeated_draw_comes_after_all_others():
    subsets = tf.constant([[[1, 2], [2, 1], [3, -1], [1, 3]]])
    assert best_different(subsets, [[0.9, 0.9, 0.1, 0.5]], 3).numpy().tolist() == [[[1, 2], [1, 3], [3, -1]]]


def test_a_users_own_training_discriminator_reward_and_choosing(tmp_path, monkeypatch, demo):
    monkeypatch.chdir(tmp_path)
    example = Path(__file__).parents[3] / "docs/examples/own_ideas.py"
    flags = ["--methods=own-gan", "--set=own-gan.choosing=rarest", "--baseline=dia", "--set=dia.steps=2"]
    subprocess.run([sys.executable, example, "reproduce", *FLAGS, *flags, "--out=out"], check=True)
    assert single("out")["own-gan"]["versus"]["dia"]["interval"][0] > 0
    curves = json.loads(Path("out/own-gan/k2-seed0/history.json").read_text())["curves"]
    assert [curve["phase"] for curve in curves] == ["ranking", "adversarial"]
    assert all("validation_seen_in_training_f1" in curve["epochs"][-1] for curve in curves)
    assert list(Path("out/own-gan/k2-seed0/tensorboard").glob("events.*"))

    counts = dict(zip(demo.vocabulary.tags, demo.labels[demo.rows("train")].sum(axis=0), strict=True))
    for record in d2ia_tf.Tagger.load("out/own-gan/k2-seed0/model.keras").tag(demo.features[:20], k=2):
        rarity = [sum(np.log(1001 / (counts[tag] + 1)) for tag in subset) for subset in record["subsets"]]
        assert np.all(np.diff(rarity) < 1e-4)


def test_a_plain_keras_model_resumes_to_the_weights_of_an_unbroken_run(demo, tmp_path):
    def trained(folder, stop=False):
        keras.utils.set_random_seed(0)
        network = keras.Sequential([keras.layers.Dropout(0.5), keras.layers.Dense(len(demo.vocabulary))])
        network.compile("adam", d2ia_tf.LsepLoss())
        run = d2ia_tf.Run("x", SamplingRecipe(), demo, 2, 0, tmp_path / folder)
        if stop:
            run.board.scalars = lambda _, epoch: 1 / (2 - epoch)
        run.fit("ranking", network, epochs=3)
        return network.get_weights()[0]

    with pytest.raises(ZeroDivisionError):
        trained("broken", stop=True)
    np.testing.assert_array_equal(trained("broken"), trained("whole"))
