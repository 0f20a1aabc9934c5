"""The tables of `evaluate`'s and `reproduce`'s results."""

import statistics
from operator import methodcaller
from typing import Any

from d2ia_tf.research.reports import paper
from d2ia_tf.research.reports.fields import ABSENT, Field, figure, gain_fields, table_of
from d2ia_tf.research.reports.findings import SUBSETS, Row, by_size, counted, variant_of
from d2ia_tf.research.reports.gains import has_intervals, signed, too_few_note
from d2ia_tf.research.reports.paper import Results
from d2ia_tf.research.reports.table_formats import Column, Section, Table

_BASELINES = ("dia", "dia-tuned")
_ALSO_GAINED = {"mean_draw_f1": "Mean draw", "agreement": "Agreement"}
METRIC_NOTE = (
    "P, R and F1 are the semantic metrics, in percent. P can pass 100, since one tag can score on several "
    "true paths. A redundant tag costs nothing, so read F1 beside the conflicts: the share of subsets that "
    "hold a tag together with its ancestor or synonym. Tags and Paths are means per image. Mean draw is "
    "a sampler's F1 before it chooses among its draws."
)
_ENSEMBLE_NOTE = (
    "An ensemble is the union of an image's best subsets. Conflicts are counted within each of them, and "
    "Diversity is the mean Jaccard distance between them (0 is identical, 1 disjoint). Bare F1 leaves out "
    "each tag that another tag of the ensemble implies."
)
_INTERVAL_NOTE = (
    "Intervals are 95% bootstrap intervals over the images, of the mean over the seeds; those of a gain are "
    "paired. * marks a gain or loss whose interval is clear of zero."
)
_PEOPLE_NOTE = (
    "Plain F1 in percent, against all that people said. Agreement is between the single subset and one "
    "person's tags; people's own is between two of them. Coverage is between the ensemble and the union of "
    "the people's tags. Union is its mean number of tags."
)


def summary_tables(results: Results) -> list[Table]:
    kinds = [paper_tables, score_tables, people_tables, gain_tables]
    kinds += [variant_tables, noise_tables, decision_tables]
    return [table for tables in kinds for table in tables(results)]


def score_tables(results: Results) -> list[Table]:
    fields = [
        _METHOD,
        figure("P", "precision"),
        figure("R", "recall"),
        figure("F1", "f1"),
        figure("Mean draw", "mean_draw_f1"),
        figure("Conflicts", "conflict_rate", ".1%"),
        figure("Tags", "mean_size", ".2f"),
        figure("Paths", "mean_paths", ".2f"),
        figure("Diversity", "diversity", ".2f"),
        figure("Bare F1", "f1_without_ancestors"),
    ]
    notes = {"single": METRIC_NOTE, "ensemble": _ENSEMBLE_NOTE}
    return [
        table_of(f"{name} on {results['dataset']['title']}", fields, sections, [notes[subset]], best=["F1"])
        for subset, name in SUBSETS.items()
        if (sections := by_size([row for row in results["scores"] if row["subset"] == subset]))
    ]


def people_tables(results: Results) -> list[Table]:
    if "people" not in results:
        return []
    lines: dict[tuple[str, int], dict[str, Any]] = {}
    for row in results["scores"]:
        keys = ("agreement",) if row["subset"] == "single" else ("coverage", "mean_size")
        line = lines.setdefault((row["method"], row["k"]), {"method": row["method"], "k": row["k"]})
        line |= {key: row.get(key) for key in keys}
    people = results["people"]
    own = {"method": "people", "agreement": people["agreement"], "mean_size": people["union_size"]}
    fields = [
        _METHOD,
        figure("Agreement", "agreement"),
        figure("Coverage", "coverage"),
        figure("Union", "mean_size"),
    ]
    sections: dict[str, list[Row]] = {"Among themselves": [own], **by_size(list(lines.values()))}
    title = f"Agreement and coverage on {results['dataset']['title']}"
    return [table_of(title, fields, sections, [_PEOPLE_NOTE], best=["Agreement", "Coverage"])]


def gain_tables(results: Results) -> list[Table]:
    def interval(row: Row) -> str:
        return "{:.1f} to {:.1f}".format(*row["f1_interval"]) if has_intervals(results) else ABSENT

    def over(baseline: str) -> list[Field]:
        return gain_fields(results, f"Over {baseline}", lambda row: row["versus"].get(baseline))

    rows = [row for row in results["scores"] if "versus" in row]
    fields = [_METHOD, figure("F1", "f1"), (Column("interval"), interval), (Column("SD"), _seed_deviation)]
    fields += [field for baseline in results.get("baselines", _BASELINES) for field in over(baseline)]
    note = _INTERVAL_NOTE if has_intervals(results) else too_few_note(results)
    note += " SD is between the seeds." if len(results["seeds"]) > 1 else ""
    tables: list[Table] = []
    for subset, name in SUBSETS.items():
        if sections := by_size([row for row in rows if row["subset"] == subset]):
            title = f"{name} on {results['dataset']['title']}: F1 with its uncertainty"
            tables.append(table_of(title, fields, sections, [] if tables else [note]))
    return tables


def variant_tables(results: Results) -> list[Table]:
    """Each method's gain over its own control, and over its other variants."""
    lines: dict[tuple[str, int], dict[str, Any]] = {}
    for row in results["scores"]:
        for other, gain in row.get("versus", {}).items():
            if other.startswith(f"{row['method']} (") and not other.endswith(" noise)"):
                name = f"{row['method']} over ({variant_of(other)})"
                line = lines.setdefault((name, row["k"]), {"method": name, "k": row["k"]})
                line |= {row["subset"]: gain} | {key: gain[key] for key in _ALSO_GAINED if key in gain}
    if not lines:
        return []

    fields = [_METHOD, *_gains(results, SUBSETS | _ALSO_GAINED)]
    title = f"F1 over each method's own variants on {results['dataset']['title']}"
    has_control = any(name.endswith("(control)") for name, _ in lines)
    notes = ["Only a gain over a control is the discriminator's doing."] if has_control else []
    return [table_of(title, fields, by_size(list(lines.values())), notes)]


def noise_tables(results: Results) -> list[Table]:
    if not (rows := results.get("noise")):
        return []
    fields = [_METHOD, *_gains(results, {"diversity": "Diversity", "mean_size": "Tags"}, digits=2)]
    title = f"What z adds to the ensemble, over z = 0, on {results['dataset']['title']}"
    return [table_of(title, fields + _gains(results, {"f1": "F1"}), by_size(rows), [])]


def _gains(results: Results, titles: dict[str, str], digits: int = 1) -> list[Field]:
    """The columns of the paired gains that a row holds under each key of `titles`."""
    found = (gain_fields(results, title, methodcaller("get", key), digits) for key, title in titles.items())
    return [field for pair in found for field in pair]


def paper_tables(results: Results) -> list[Table]:
    """The paper's whole table, with a dash for each method that was not run."""
    printed = paper.paper_table(results)
    if printed is None:
        return []
    sections: dict[str, list[list[str]]] = {}
    for theirs in printed.rows:
        ours = paper.our_row(results, theirs)
        keys, mark = ("precision", "recall", "f1"), paper.COPIED_MARK if theirs.copied else ""
        sections.setdefault(f"{SUBSETS[theirs.subset]}, {theirs.k} tags", []).append(
            [
                f"{theirs.method} {mark}".strip(),
                *(f"{ours[key]:.2f}" if ours else ABSENT for key in keys),
                *(f"{getattr(theirs, key):.2f}" for key in keys),
                signed(ours["f1"] - theirs.f1, 2) if ours and not theirs.copied else ABSENT,
            ]
        )
    figures = [Column(title, group) for group in ("Ours", "Paper") for title in ("P", "R", "F1")]
    return [
        Table(
            f"{results['dataset']['title']} beside Table {printed.number} of the D²IA-GAN paper",
            [Column("Method"), *figures, Column("F1 gap")],
            [Section(title, rows) for title, rows in sections.items()],
            [paper.COPIED_NOTE] if any(row.copied for row in printed.rows) else [],
        )
    ]


def decision_tables(results: Results) -> list[Table]:
    """One figure of `label_tables`, with a line per ranker."""
    lines: dict[str, dict[str, Any]] = {}
    for row in results.get("label_scores", ()):
        lines.setdefault(row["method"], {"method": row["method"]})[row["decision"]] = row["overall_f1"]
    if not lines:
        return []
    decisions = list(dict.fromkeys(row["decision"] for row in results["label_scores"]))
    fields = [_METHOD, *(figure(decision, decision) for decision in decisions)]
    dataset = results["dataset"]
    title = f"Overall F1 of each decision on {dataset['title']}"
    note = f"Sets of any size, scored in percent by plain matches with the {dataset['label_kind']} labels."
    return [table_of(title, fields, {"": list(lines.values())}, [note], best=decisions)]


def label_tables(results: Results) -> list[Table]:
    """All of the LSEP poster's metrics."""
    sections: dict[str, list[Row]] = {}
    for row in results.get("label_scores", ()):
        sections.setdefault(row["method"], []).append(row)
    if not sections:
        return []
    fields: list[Field] = [
        (Column("Decision"), lambda row: row["decision"]),
        figure("P", "per_class_precision", group="Per class"),
        figure("R", "per_class_recall", group="Per class"),
        figure("mean F1", "mean_class_f1", group="Per class"),
        figure("harmonic F1", "harmonic_class_f1", group="Per class"),
        figure("P", "overall_precision", group="Overall"),
        figure("R", "overall_recall", group="Overall"),
        figure("F1", "overall_f1", group="Overall"),
        figure("Exact match", "exact_match"),
    ]
    dataset = results["dataset"]
    note = (
        "Plain label metrics, in percent. Mean F1 averages the classes' own F1; harmonic F1 is the harmonic "
        "mean of per-class P and R."
    )
    title = f"The LSEP poster's metrics on {dataset['title']}, against the {dataset['label_kind']} labels"
    return [table_of(title, fields, sections, [note], best=["F1"])]


def per_tag_tables(results: Results) -> list[Table]:
    """A line per tag, the commonest first."""
    tags: dict[str, dict[str, Any]] = {}
    for row in results.get("per_tag", ()):
        line = tags.setdefault(row["tag"], {"tag": row["tag"], "images": row["images"]})
        line[f"P{row['k']}"] = row["precision"]
        line[f"R{row['k']}"] = row["recall"] if row["images"] else None
    if not tags:
        return []
    fields: list[Field] = [(Column("Tag"), lambda row: row["tag"]), figure("Images", "images", ",")]
    for k in sorted({row["k"] for row in results["per_tag"]}):
        fields += [figure(name, f"{name}{k}", group=counted(k, "tag")) for name in "PR"]
    lines = sorted(tags.values(), key=lambda line: (-line["images"], line["tag"]))
    note = "Plain P and R of the single subset, in percent, with it and the labels completed by ancestors."
    return [table_of(f"Each tag on {results['dataset']['title']}", fields, {"": lines}, [note])]


_METHOD: Field = (Column("Method"), lambda row: row["method"])


def _seed_deviation(row: Row) -> str:
    scores = row.get("f1_by_seed", ())
    return f"{statistics.stdev(scores):.1f}" if len(scores) > 1 else ABSENT
