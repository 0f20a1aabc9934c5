"""The report's plots: training curves, and F1 with its interval."""

import io
import math
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from d2ia_tf.research.reports.findings import Row, counted, variant_of

# Mid-tones that read on a light page and on a dark one, and that colour-blind readers can tell apart.
_COLOURS = ("#2b83d6", "#e07b1a", "#1fa187", "#c95fa4")
_STEP_F1 = "f1"  # a train step logs it as a fraction; validation scores are in percent
_NARROWEST_AXIS = 0.01  # of its values: a closer view blows up noise, and its labels do not fit
_GREY = "#858b94"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "d2ia",  # the same results give the same page
    "font.size": 8,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.formatter.limits": (-3, 5),
    "axes.formatter.useoffset": False,
    "grid.alpha": 0.25,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top")},
    **dict.fromkeys(("axes.edgecolor", "grid.color", "xtick.color", "ytick.color"), _GREY),
    "ytick.left": False,
}


@dataclass(frozen=True)
class PhaseCurves:
    """One method's phase of training: an SVG for each scalar that it logged."""

    method: str
    name: str
    legend: dict[str, str]  # label to colour
    plots: dict[str, Markup]  # by caption


@dataclass(frozen=True)
class Dot:
    """`low`, `place` and `high` are percentages of the axis."""

    method: str
    f1: float
    low: float
    place: float
    high: float
    is_variant: bool


@dataclass(frozen=True)
class DotPlot:
    dots: list[Dot]
    ticks: dict[str, float]  # label to percentage of the axis


def training_curves(curves: Sequence[Row]) -> list[PhaseCurves]:
    """Draws a line per seed, coloured by subset size. A search's trials would bury the runs that count."""
    curves = [curve for curve in curves if not curve["phase"].startswith("trial-")]
    sizes = sorted({curve["k"] for curve in curves}, key=lambda k: (k is None, k))
    colours = {k: _COLOURS[place % len(_COLOURS)] for place, k in enumerate(sizes)}
    grouped: dict[tuple[str, str], list[Row]] = {}
    for curve in curves:
        grouped.setdefault((curve["method"], curve["phase"]), []).append(curve)
    phases = []
    for (method, phase), runs in grouped.items():
        logged = (entry for run in runs for epoch in run["epochs"] for entry in epoch.items())
        scalars = dict.fromkeys(name for name, value in logged if name != "epoch" and _is_number(value))
        legend = {counted(run["k"], "tag"): colours[run["k"]] for run in runs if run["k"]}
        if scalars:
            f1 = [y for name in filter(_is_f1, scalars) for run in runs for y in _line(run, name)[1]]
            plots = {
                _caption(name): _plot(runs, name, colours, f1 if _is_f1(name) else []) for name in scalars
            }
            phases.append(PhaseCurves(method, phase, legend, plots))
    return phases


def dot_plot(rows: Sequence[Row], with_intervals: bool = True) -> DotPlot:
    """Best first, on an axis that spans their intervals."""
    rows = sorted(rows, key=lambda row: -row["f1"])
    intervals = [(with_intervals and row.get("f1_interval")) or [row["f1"]] * 2 for row in rows]
    lowest, highest = min(low for low, _ in intervals), max(high for _, high in intervals)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(max(lowest - 0.1, 0), highest + 0.1)

    def place(f1: float) -> float:
        return round(100 * (f1 - ticks[0]) / (ticks[-1] - ticks[0]), 2)

    dots = [
        Dot(
            row["method"],
            row["f1"],
            place(low),
            place(row["f1"]),
            place(high),
            bool(variant_of(row["method"])),
        )
        for row, (low, high) in zip(rows, intervals, strict=True)
    ]
    return DotPlot(dots, {f"{tick:g}": place(tick) for tick in ticks})


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real)


def _is_f1(scalar: str) -> bool:
    return scalar.split("_")[-1] == "f1"


def _caption(scalar: str) -> str:
    if scalar == _STEP_F1:
        return "training F1, %"
    words = re.sub(r"(validation)_seen_in_training_(.*)", r"\1_\2_(seen in training)", scalar).split("_")
    unit = "F1, %" if _is_f1(scalar) else "F1"
    return " ".join(unit if word == "f1" else word for word in words)


def _line(run: Row, scalar: str) -> tuple[list[int], list[float]]:
    epochs = [epoch for epoch in run["epochs"] if _is_number(epoch.get(scalar))]
    factor = 100 if scalar == _STEP_F1 else 1
    return [epoch["epoch"] for epoch in epochs], [factor * epoch[scalar] for epoch in epochs]


def _plot(
    runs: Sequence[Row], scalar: str, colours: Mapping[int | None, str], spanned: Sequence[float]
) -> Markup:
    """Holds figures only. Names go in the page around it, where the template escapes them.

    The axis also spans the `spanned` values, so that plots can share a scale.
    """
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(3, 1.7))
        axes = figure.add_axes((0.17, 0.14, 0.79, 0.76))
        for run in runs:
            epochs, values = _line(run, scalar)
            axes.plot(
                epochs,
                values,
                color=colours[run["k"]],
                linewidth=1.2,
                marker="." if len(epochs) < 4 else "",
            )
        axes.update_datalim([(0, value) for value in spanned if math.isfinite(value)], updatex=False)
        low, high = axes.get_ylim()
        if high - low < (narrowest := abs(high) * _NARROWEST_AXIS):
            axes.set_ylim(low - narrowest / 2, high + narrowest / 2)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        drawn = io.StringIO()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(drawn, format="svg", transparent=True, metadata=no_metadata)
    svg = drawn.getvalue()
    return Markup(svg[svg.index("<svg") :])
