"""What a report says in words, before its tables: who leads, and what each method is."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from d2ia_tf.research.reports.gains import Gain, has_intervals
from d2ia_tf.research.reports.paper import Results

Row = Mapping[str, Any]

SUBSETS = {"single": "Single subset", "ensemble": "Ensemble"}
_VARIANTS = {
    "before fine-tuning": "The method's generator as it starts, before any adversarial step.",
    "control": "The same training, with a constant in place of the discriminator's reward.",
    "top-k": "The method's k highest scores, with no regard for conflicts or diversity.",
}


def describe(results: Results) -> str:
    dataset, seeds = results["dataset"], results["seeds"]
    images = counted(dataset["test_images"], f"{results['split']} image")
    runs = f"mean of {len(seeds)} seeds" if len(seeds) > 1 else f"one run (seed {seeds[0]})"
    return f"{dataset['title']}: {counted(dataset['tags'], 'tag')}, {images}, {runs}."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def by_size(rows: Sequence[Row]) -> dict[str, list[Row]]:
    sizes = sorted({row["k"] for row in rows})
    return {counted(k, "tag"): [row for row in rows if row["k"] == k] for k in sizes}


def panels(results: Results, subsets: Sequence[str] = tuple(SUBSETS)) -> Iterator[tuple[str, list[Row]]]:
    """The rows that compete: those of one kind of subset and one size."""
    for subset in subsets:
        for size, rows in by_size([row for row in results["scores"] if row["subset"] == subset]).items():
            yield f"{SUBSETS[subset]}, {size}", rows


def variant_of(name: str) -> str | None:
    """The `control` of `d2ia (control)`. A method's own name has no brackets."""
    return name.partition(" (")[2].removesuffix(")") or None


def leads(results: Results, subsets: Sequence[str] = tuple(SUBSETS)) -> dict[str, str]:
    """A sentence per panel. `evaluate` compares nothing, and gets none."""
    return {title: _lead(results, rows) for title, rows in panels(results, subsets) if "versus" in rows[0]}


def glossary(results: Results) -> dict[str, str]:
    """A line for each method that describes itself, and for each kind of variant among the rows."""
    lines = {name: line for name, line in results.get("methods", {}).items() if line}
    present = {variant_of(row["method"]) for row in results["scores"]}
    return lines | {f"({name})": line for name, line in _VARIANTS.items() if name in present}


def _lead(results: Results, rows: Sequence[Row]) -> str:
    ranked = sorted(rows, key=lambda row: -row["f1"])
    leader, *others = [row for row in ranked if not variant_of(row["method"])] or ranked
    name, f1 = leader["method"], f"an F1 of {leader['f1']:.1f}"
    if others:
        second = next((row for row in others if row["method"] == leader.get("runner_up")), others[0])
        gap = leader["f1"] - second["f1"]
        ahead = f"{gap:.1f}" if round(gap, 1) else "less than 0.1"
        verdict = _verdict(results, leader, second)
        sentence = (
            f"{name} leads with {f1}, {ahead} ahead of {second['method']}; {verdict}."
            if gap
            else f"{name} and {second['method']} tie, with {f1}."
        )
    else:
        sentence = f"{name} is the only method, with {f1}."
    if round(ranked[0]["f1"], 1) > round(leader["f1"], 1):
        sentence += f" The reference row {ranked[0]['method']} is higher, at {ranked[0]['f1']:.1f}."
    return sentence


def _verdict(results: Results, leader: Row, second: Row) -> str:
    if not has_intervals(results):
        return "there are too few images to tell that from chance"
    if second["method"] not in leader["versus"]:
        return "these results hold no paired interval of that lead"
    gain = Gain.of(results, leader["versus"][second["method"]])
    return f"the paired lead ({gain.span}) is {'clear' if gain.is_clear else 'not clear'} of zero"
