"""What a report says in words, before its tables: who leads, and what each method is."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from d2ia_tf.research.reports.gains import Gain, has_intervals
from d2ia_tf.research.reports.paper import Results

Row = Mapping[str, Any]

SUBSETS = {"single": "Single subset", "ensemble": "Ensemble"}
_VARIANTS = {
    "before fine-tuning": "The method's generator as it starts, before any adversarial step.",
    "control": "The same training, with the discriminator's rewards shuffled among each batch's images.",
    "no noise": "The trained generator with z = 0.",
    "strong noise": "The trained generator, with z scaled to move its logits by a standard deviation of 1.",
    "heaviest": "The heaviest of the same draws, as the paper chooses.",
    "calibrated": "The best of the same draws by calibrated scores of single tags.",
    "no critic": "The method's start, choosing by calibrated scores of single tags: no critic anywhere.",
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


def opening(results: Results) -> list[str]:
    """The best method, whether its lead is significant, and whether a discriminator helps."""
    rows = next(panels(results))[1]
    if "versus" not in rows[0]:
        return []
    leader, second = _first_two(rows)
    best = f"The best method is {leader['method']}, with an F1 of {leader['f1']:.1f}"
    best += f" for one subset of {counted(leader['k'], 'tag')}."
    if second is None:
        lead = "It is the only one, so there is no lead to test."
    elif gain := _tested(results, leader["versus"].get(second["method"])):
        verdict = "significant" if gain.is_clear else "not significant"
        lead = f"Its lead over {second['method']}, {gain.with_span}, is {verdict}."
    else:
        lead = f"These results cannot say whether its lead over {second['method']} is significant."
    return [best, lead, _on_discriminators(results, rows)]


def discriminator_gains(results: Results, rows: Sequence[Row]) -> dict[str, tuple[str, Gain]]:
    """For each method that has one, its fairest control and its gain over that."""
    gains = {}
    for row in rows:
        controls = (f"{row['method']} ({name})" for name in ("no critic", "control"))
        control = next((name for name in controls if name in row["versus"]), None)
        # A constant reward also changes the size of the step, so it tests nothing.
        is_fair = not results.get("recipes", {}).get(row["method"], {}).get("constant_control")
        if control and is_fair and (gain := _tested(results, row["versus"][control])):
            gains[row["method"]] = control, gain
    return gains


def leads(results: Results, subsets: Sequence[str] = tuple(SUBSETS)) -> dict[str, str]:
    """A sentence per panel. `evaluate` compares nothing, and gets none."""
    return {title: _lead(results, rows) for title, rows in panels(results, subsets) if "versus" in rows[0]}


def glossary(results: Results) -> dict[str, str]:
    """A line for each method that describes itself, and for each kind of variant among the rows."""
    lines = {name: line for name, line in results.get("methods", {}).items() if line}
    present = {variant_of(row["method"]) for row in results["scores"]}
    return lines | {f"({name})": line for name, line in _VARIANTS.items() if name in present}


def _tested(results: Results, stored: Row | None) -> Gain | None:
    return gain if stored and (gain := Gain.of(results, stored)).interval else None


def _on_discriminators(results: Results, rows: Sequence[Row]) -> str:
    if not (gains := discriminator_gains(results, rows)):
        return "Whether a discriminator helps is not tested here: that needs a GAN with a fair control."
    helped = [name for name, (_, gain) in gains.items() if gain.is_clear and gain.difference > 0]
    verdict = f"The discriminator helps in {' and '.join(helped)}" if helped else "No discriminator helps"
    figures = (f"{name} is {gain.with_span} from {control}" for name, (control, gain) in gains.items())
    return f"{verdict}{'' if helped else ' measurably'}: {'; '.join(figures)}."


def _first_two(rows: Sequence[Row]) -> tuple[Row, Row | None]:
    """The best method and the next. A variant is a reference, and does not compete."""
    ranked = sorted(rows, key=lambda row: -row["f1"])
    leader, *others = [row for row in ranked if not variant_of(row["method"])] or ranked
    named = [row for row in others if row["method"] == leader.get("runner_up")]
    return leader, next(iter(named or others), None)


def _lead(results: Results, rows: Sequence[Row]) -> str:
    (leader, second), top = _first_two(rows), max(rows, key=lambda row: row["f1"])
    name, f1 = leader["method"], f"an F1 of {leader['f1']:.1f}"
    if second:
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
    if round(top["f1"], 1) > round(leader["f1"], 1):
        sentence += f" The reference row {top['method']} is higher, at {top['f1']:.1f}."
    return sentence


def _verdict(results: Results, leader: Row, second: Row) -> str:
    if not has_intervals(results):
        return "there are too few images to tell that from chance"
    if second["method"] not in leader["versus"]:
        return "these results hold no paired interval of that lead"
    gain = Gain.of(results, leader["versus"][second["method"]])
    return f"the paired lead ({gain.span}) is {'clear' if gain.is_clear else 'not clear'} of zero"
