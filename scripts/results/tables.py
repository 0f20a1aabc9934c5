"""Writes the runs' figures between the `<!-- NAME -->` and `<!-- end -->` marks of the published pages."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from d2ia_tf.research.reports.findings import discriminator_gains
from d2ia_tf.research.reports.gains import Gain

ROOT = Path(__file__).parents[2]
PAGES = ("README.md", "docs/results.md")
TITLES = {"corel5k": "Corel5k", "ade20k": "ADE20K", "flickr8k": "Flickr8k"}
HEADLINE = {
    "dia": "`dia`, the paper's predecessor",
    "d2ia": "`d2ia`, D²IA-GAN as the paper describes it",
    "d2ia-tuned": "`d2ia-tuned`, with its rates chosen on validation",
    "d2ia-tuned (control)": "The same with its rewards shuffled",
    "d2ia-critic": "`d2ia-critic`, with a discriminator that predicts F1",
    "d2ia-critic (calibrated)": "The same draws, chosen by calibrated scores of single tags",
    "d2ia-plus": "`d2ia-plus`, which has no discriminator",
}
CONTROLS = [
    ("d2ia", "control", "difference", "`d2ia` over its control"),
    ("d2ia-tuned", "before fine-tuning", "difference", "`d2ia-tuned` over its start"),
    ("d2ia-tuned", "control", "difference", "`d2ia-tuned` over its control"),
    ("d2ia-critic", "control", "mean_draw_f1", "`d2ia-critic`'s mean draw over its control's"),
    ("d2ia-critic", "control", "difference", "`d2ia-critic` over its control"),
    ("d2ia-critic", "heaviest", "difference", "`d2ia-critic` over the heaviest of the same draws"),
    ("d2ia-critic", "calibrated", "difference", "`d2ia-critic` over calibrated scores on the same draws"),
    ("d2ia-critic", "no critic", "difference", "`d2ia-critic` over its start with calibrated scores"),
]
Results = Mapping[str, Any]


def row_of(results: Results, method: str, subset: str = "single", k: int = 3) -> Mapping[str, Any]:
    rows = (
        row for row in results["scores"] if (row["method"], row["subset"], row["k"]) == (method, subset, k)
    )
    return next(rows, {})


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def figure(row: Mapping[str, Any], name: str = "f1", spec: str = ".1f") -> str:
    return format(row[name], spec) if name in row else ""


def gain(results: Results, stored: Mapping[str, Any], digits: int = 1) -> str:
    found = Gain.of(results, stored, digits)
    return f"**{found.with_span}**" if found.is_clear else found.with_span


def gain_over(results: Results, method: str, variant: str, measure: str = "difference", k: int = 3) -> Any:
    versus = row_of(results, method, k=k)["versus"][f"{method} ({variant})"]
    return versus if measure == "difference" else versus[measure]


def scores(results: Results) -> str:
    sizes = sorted({row["k"] for row in results["scores"]})
    columns = [
        (f"{kind.title()}, {k} tags", kind, k, "f1", ".1f") for kind in ("single", "ensemble") for k in sizes
    ]
    columns += [("Diversity, 3 tags", "ensemble", 3, "diversity", ".2f")]
    if "people" in results:
        columns += [
            ("Agreement", "single", 3, "agreement", ".1f"),
            ("Coverage", "ensemble", 3, "coverage", ".1f"),
        ]

    def cells(method: str) -> list[str]:
        title = re.sub(r"^\S+", r"`\g<0>`", method)
        if conflicts := row_of(results, method)["conflict_rate"]:
            title += f", {conflicts:.0%} conflicts"
        return [title, *(figure(row_of(results, method, kind, k), *how) for _, kind, k, *how in columns)]

    methods = dict.fromkeys(row["method"] for row in results["scores"])
    shown = (method for method in methods if "(" not in method or "top-k" in method)
    return table(["Method", *(title for title, *_ in columns)], map(cells, shown))


def controls(runs: Mapping[str, Results]) -> str:
    panels = [("corel5k", 3), ("corel5k", 5), ("ade20k", 3), ("flickr8k", 3)]
    rows = (
        [title, *(gain(runs[name], gain_over(runs[name], method, variant, measure, k)) for name, k in panels)]
        for method, variant, measure, title in CONTROLS
    )
    return table(["Gain in F1", *(f"{TITLES[name]}, {k} tags" for name, k in panels)], rows)


def agreement(results: Results) -> str:
    rows = [["`d2ia-critic`", figure(row_of(results, "d2ia-critic"), "agreement"), ""]]
    for variant in ("heaviest", "calibrated", "no critic"):
        its, over = row_of(results, f"d2ia-critic ({variant})"), gain_over(results, "d2ia-critic", variant)
        rows.append([f"({variant})", figure(its, "agreement"), gain(results, over["agreement"])])
    return table(["With `aim=agreement`", "Agreement", "The critic's gain"], rows)


def noise(runs: Mapping[str, Results]) -> str:
    measures = {"diversity": 2, "mean_size": 2, "f1": 1}
    rows = (
        [
            f"{title}, {'strong' if 'strong' in row['method'] else 'default'} noise",
            *(gain(runs[name], row[measure], digits) for measure, digits in measures.items()),
        ]
        for name, title in TITLES.items()
        for row in reversed(runs[name]["noise"])
        if row["k"] == 3
    )
    return table(["Over z = 0, with 3 tags", "Diversity", "Tags in the ensemble", "Ensemble F1"], rows)


def headline(runs: Mapping[str, Results]) -> str:
    rows = (
        [title, *(figure(row_of(runs[name], method)) for name in TITLES)]
        for method, title in HEADLINE.items()
    )
    return table(["Method", *TITLES.values()], rows)


def verdict(runs: Mapping[str, Results]) -> str:
    def where(gains: Mapping[str, Gain]) -> str:
        clear = [TITLES[name] for name, its in gains.items() if its.is_clear and its.difference > 0]
        return {0: "on none of the three", 3: "on all three"}.get(len(clear), f"on {' and '.join(clear)}")

    def helps(method: str) -> str:
        rows = {name: [row_of(runs[name], method)] for name in TITLES}
        return where({name: discriminator_gains(runs[name], its)[method][1] for name, its in rows.items()})

    def beats(variant: str) -> str:
        return where(
            {name: Gain.of(runs[name], gain_over(runs[name], "d2ia-critic", variant)) for name in TITLES}
        )

    text = (
        f"**The paper's discriminator beats shuffled rewards {helps('d2ia')}**, and at tuned rates "
        f"{helps('d2ia-tuned')}. Our critic chooses better than the paper's heaviest draw "
        f"{beats('heaviest')}, and **better than calibrated scores of single tags {beats('calibrated')}**. "
        f"With its rewards too, it beats a model that has no critic anywhere {helps('d2ia-critic')}. "
        "Each is a paired 95% test."
    )
    return textwrap.fill(text, 120)


def rewrite(runs: Mapping[str, Results]) -> None:
    parts = {name: scores(runs[name]) for name in TITLES}
    parts |= {make.__name__: make(runs) for make in (controls, noise, headline, verdict)}
    parts["agreement"] = agreement(runs["flickr8k-agreement"])
    for page in (ROOT / name for name in PAGES):
        marked = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
        text = marked.sub(
            lambda found: f"<!-- {found[1]} -->\n{parts[found[1]]}\n<!-- end -->", page.read_text("utf-8")
        )
        page.write_text(text, "utf-8")
