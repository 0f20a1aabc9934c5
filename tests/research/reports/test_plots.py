import re

import pytest

from d2ia_tf.research.reports.plots import dot_plot, training_curves


def test_dots_are_best_first_and_at_their_place_on_the_axis():
    plot = dot_plot([{"method": "a", "f1": 42, "f1_interval": [41, 43]}, {"method": "b", "f1": 48}])
    best, other = plot.dots
    assert (best.method, best.low, best.place, best.high) == ("b", *[plot.ticks["48"]] * 3)
    assert other.place == plot.ticks["42"] == pytest.approx((other.low + other.high) / 2)


def test_a_lone_score_of_zero_has_an_axis():
    assert dot_plot([{"method": "a", "f1": 0.0}]).dots[0].place == 0


def test_each_scalar_gets_a_plot_with_a_line_per_run(results):
    [phase] = training_curves(results["curves"])
    assert list(phase.plots) == ["loss", "reward"]
    assert list(phase.legend) == ["3 tags", "5 tags"]
    assert [phase.plots["loss"].count(f"stroke: {colour}") for colour in phase.legend.values()] == [2, 2]


def test_gaps_and_a_diverged_loss_are_drawn_around():
    epochs = [{"epoch": 1, "loss": 1.0, "text": "a"}, {"epoch": 2, "loss": float("nan"), "f1": 0.5}]
    epochs += [{"epoch": 3, "loss": None}, {"epoch": 4, "loss": float("inf")}]
    run = {"method": "dia", "k": None, "seed": 0}
    [phase] = training_curves([run | {"phase": "fit", "epochs": epochs}, run | {"phase": "x", "epochs": []}])
    assert list(phase.plots) == ["loss", "training F1, %"]


def test_trials_are_not_drawn():
    run = {"method": "dia-tuned", "k": None, "seed": 0, "epochs": [{"epoch": 1, "loss": 1.0}]}
    phases = training_curves([run | {"phase": "trial-1-0.001-1"}, run | {"phase": "dia"}])
    assert [phase.name for phase in phases] == ["dia"]


def test_f1_curves_are_in_percent_on_one_scale_under_plain_captions():
    epochs = [{"epoch": n, "f1": 0.7 + n / 100, "validation_seen_in_training_f1": 40.0 + n} for n in (1, 2)]
    [phase] = training_curves([{"method": "d2ia", "k": 3, "seed": 0, "phase": "fit", "epochs": epochs}])
    assert list(phase.plots) == ["training F1, %", "validation F1, % (seen in training)"]
    training, validation = (re.findall(r">(\d+)</text>", svg) for svg in phase.plots.values())
    assert training == validation
    assert {"50", "70"} <= set(training)
