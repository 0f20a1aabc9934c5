import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

from d2ia_tf import Recipe, register_method
from d2ia_tf.models.scorer import linear_scorer
from d2ia_tf.models.word_selector import WordSubsets
from d2ia_tf.research.experiments.sweep_grid import Grid
from d2ia_tf.research.methods import registry
from d2ia_tf.research.training.checkpoint import DivergedError
from d2ia_tf.research.training.recipe import Changes

FLAGS = ["reproduce", "--dataset=demo", "--k=3"]


@dataclass(frozen=True)
class RidgeRecipe(Recipe):
    ridge: float = 1.0


@dataclass(frozen=True)
class NoisyRecipe(Recipe):
    start: str = "ridge"
    noise: float = 0.0


@pytest.fixture
def trainings():
    """Registers two quick methods, of which one starts from the other, and lists what they train."""
    trained = []

    def tagger(run, kernel):
        assert not np.isin(run.validation_rows, run.rows).any()
        scorer = linear_scorer(kernel, np.zeros(kernel.shape[1]), "sigmoid")
        return run.tagger(scorer, WordSubsets(run.dataset.vocabulary, floor=0))

    def ridge(run):
        trained.append("ridge")
        features, labels = run.dataset.read(run.rows), run.dataset.labels[run.rows].toarray()
        gram = features.T @ features + run.recipe.ridge * np.eye(features.shape[1])
        return tagger(run, np.linalg.solve(gram, features.T @ labels))

    def noisy(run):
        trained.append(run.recipe.noise)
        if run.recipe.noise > 100:
            raise DivergedError("the loss was no longer finite")
        kernel = run.init.scorer.get_weights()[0]
        return tagger(run, kernel + run.recipe.noise * np.random.default_rng(0).normal(size=kernel.shape))

    register_method("ridge", ridge, RidgeRecipe())
    register_method("noisy", noisy, NoisyRecipe())
    yield trained
    del registry._registered["ridge"], registry._registered["noisy"]


def test_a_sweep_shares_its_start_survives_a_divergence_and_takes_more_values(d2ia, refused, trainings):
    first = d2ia(*FLAGS, "--methods=noisy", "--sweep=Noise=5, 0,1e3")
    assert (first.status, trainings) == (0, ["ridge", 5, 0, 1000])
    assert "Best: noisy with noise=0.0." in first.out
    assert "noise=1000.0 (diverged)" in first.out

    out = Path("runs/demo-sweep-noise")
    assert d2ia(*FLAGS, "--methods=ridge,noisy", "--sweep=noise=0.0,5,2").status == 0
    assert trainings[4:] == [2]
    results = json.loads((out / "sweep.json").read_text())
    start, plain, worse, _ = results["trials"]
    assert (results["split"], start["settings"], worse["settings"]) == ("validation", {}, {"noise": 5})
    assert start["mean_f1"] == plain["mean_f1"] > worse["mean_f1"] + 10
    assert worse["versus_best"]["difference"] == pytest.approx(worse["mean_f1"] - plain["mean_f1"])
    assert f"| {worse['mean_f1']:.1f} | \\*-" in " ".join((out / "sweep.md").read_text().split())

    events = EventAccumulator(str(out / "hparams/noisy/noise=5.0")).Reload()
    content = events.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
    assert metadata.parse_session_start_info_plugin_data(content).hparams["noise"].number_value == 5
    [logged] = events.Tensors("validation/mean_f1")
    assert np.frombuffer(logged.tensor_proto.tensor_content, "f4") == pytest.approx(worse["mean_f1"])

    assert "holds another run" in refused(*FLAGS, "--methods=ridge", "--sweep=ridge=1,2", f"--out={out}")
    assert "holds another run" in refused(
        *FLAGS, "--methods=noisy", "--sweep=noise=0,5", "--set=ridge.ridge=9"
    )


def test_a_grid_trains_each_start_once(d2ia, trainings):
    assert d2ia(*FLAGS, "--methods=noisy", "--sweep=ridge.ridge=1,9", "--sweep=noise=0,1").status == 0
    assert trainings == ["ridge", 0, 1] * 2


def test_by_default_only_the_methods_with_the_setting_are_swept():
    names = ["dia", "d2ia", "lsep", "warp"]
    assert Grid.read(["margin=1,2", "d2ia.beta=0,1"]).among(names) == ["d2ia", "warp"]


def test_a_list_of_choices_is_swept_one_value_at_a_time():
    trials = Grid.read(["weight-decays=[0.1,1]"]).trials(["lsep"], Changes({"hold_out": True}))
    assert [trial.plan.recipe.weight_decays for trial in trials] == [(0.1,), (1.0,)]
    assert [trial.settings for trial in trials] == [{"weight_decays": 0.1}, {"weight_decays": 1.0}]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--sweep=noise", "takes name=a,b,c"),
        ("--sweep=noise=1,2,ridge=3", "repeat the flag for a grid"),
        ("--sweep=noise=1 --sweep=noise=2", "names noise twice"),
        ("--sweep=noize=1,2", "did you mean 'noise'"),
        ("--sweep=noise=1,loud", "must be a number; got 'loud'"),
        ("--sweep=noise=1,1.0", "noise=1.0 twice"),
        ("--sweep=noise=1,2 --set=noisy.noise=3", "overrides the swept one"),
        ("--sweep=noise=1,2 --split=test", "cannot go with --split=test"),
        ("--sweep=noise=1,2 --set=ridge.hold_out=false", "cannot go with hold_out=false"),
        ("--sweep=hold_out=0,1", "cannot be swept"),
        (f"--sweep=noise={','.join(map(str, range(201)))}", "at most 200 combinations"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_sweep_is_refused_before_any_training(refused, trainings, flags, message):
    assert message in refused(*FLAGS, "--methods=noisy", *flags.split())
