"""The tables of `evaluate`'s and `reproduce`'s results, as terminal text, Markdown or LaTeX."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from d2ia_tf.reports import paper
from d2ia_tf.reports.paper import Results
from d2ia_tf.reports.table_formats import (
    Best,
    Column,
    Section,
    Table,
    as_latex,
    as_markdown,
    as_text,
    escape_latex,
    escape_markdown,
    wrapped,
)

Row = Mapping[str, Any]
Field = tuple[Column, Callable[[Row], str]]

ABSENT = "-"
SUBSETS = {"single": "Single subset", "ensemble": "Ensemble"}
METRIC_NOTE = (
    "P, R and F1 are the semantic metrics, in percent. P can pass 100, since one tag can score on several "
    "true paths. A redundant tag costs nothing, so read F1 beside the conflicts: the share of subsets that "
    "hold a tag together with its ancestor or synonym. Tags and Paths are means per image."
)
_ENSEMBLE_NOTE = (
    "An ensemble is the union of an image's best subsets. Conflicts are counted within each of them, and "
    "Diversity is the mean Jaccard distance between them (0 is identical, 1 disjoint). Bare F1 leaves out "
    "each tag that another tag of the ensemble implies."
)
_INTERVAL_NOTE = (
    "Intervals are 95% bootstrap intervals over the images, of the mean over the seeds; those of a gain are "
    "paired. * marks a gain or loss whose interval is clear of zero. SD is between the seeds."
)


def text_tables(results: Results) -> str:
    # The list of tags comes first, or it would push the summary off the screen.
    tables = [*per_tag_tables(results), *summary_tables(results)]
    notes = map(wrapped, results.get("notes", ()))
    return "\n\n".join([wrapped(describe(results)), *map(as_text, tables), *notes])


def markdown_tables(results: Results) -> str:
    tables = [*summary_tables(results), *per_tag_tables(results)]
    notes = map(escape_markdown, results.get("notes", ()))
    return "\n\n".join([escape_markdown(describe(results)), *map(as_markdown, tables), *notes]) + "\n"


def latex_tables(results: Results) -> str:
    r"""A fragment to `\input`."""
    tables = [*summary_tables(results), *per_tag_tables(results)]
    comments = [r"Needs \usepackage{booktabs,longtable}."]
    comments += map(escape_latex, [describe(results), *results.get("notes", ())])
    return "\n\n".join(["\n".join(f"% {comment}" for comment in comments), *map(as_latex, tables)]) + "\n"


def describe(results: Results) -> str:
    dataset, seeds = results["dataset"], results["seeds"]
    images = f"{dataset['test_images']:,} {results['split']} images"
    runs = f"mean of {len(seeds)} seeds" if len(seeds) > 1 else f"seed {seeds[0]}"
    return f"{dataset['title']}: {dataset['tags']:,} tags, {images}, {runs}."


def summary_tables(results: Results) -> list[Table]:
    return [*paper_tables(results), *score_tables(results), *gain_tables(results), *label_tables(results)]


def score_tables(results: Results) -> list[Table]:
    fields = [
        _METHOD,
        _figure("P", "precision"),
        _figure("R", "recall"),
        _figure("F1", "f1"),
        _figure("Conflicts", "conflict_rate", ".1%"),
        _figure("Tags", "mean_size", ".2f"),
        _figure("Paths", "mean_paths", ".2f"),
        _figure("Diversity", "diversity", ".2f"),
        _figure("Bare F1", "f1_without_ancestors"),
    ]
    notes = {"single": METRIC_NOTE, "ensemble": _ENSEMBLE_NOTE}
    return [
        _table(f"{name} on {results['dataset']['title']}", fields, sections, [notes[subset]], best="F1")
        for subset, name in SUBSETS.items()
        if (sections := by_size([row for row in results["scores"] if row["subset"] == subset]))
    ]


def gain_tables(results: Results) -> list[Table]:
    rows = [row for row in results["scores"] if "f1_interval" in row]
    fields = [
        _METHOD,
        _figure("F1", "f1"),
        (Column("interval"), lambda row: "{:.1f} to {:.1f}".format(*row["f1_interval"])),
        (Column("SD"), _seed_deviation),
    ]
    for baseline in sorted({name for row in rows for name in row.get("versus", ())}):
        fields += _gain_fields(baseline)
    tables: list[Table] = []
    for subset, name in SUBSETS.items():
        if sections := by_size([row for row in rows if row["subset"] == subset]):
            title = f"{name} on {results['dataset']['title']}: F1 with its uncertainty"
            tables.append(_table(title, fields, sections, [] if tables else [_INTERVAL_NOTE]))
    return tables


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
                f"{ours['f1'] - theirs.f1:+.2f}" if ours and not theirs.copied else ABSENT,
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


def label_tables(results: Results) -> list[Table]:
    """The LSEP poster's metrics."""
    sections: dict[str, list[Row]] = {}
    for row in results.get("label_scores", ()):
        sections.setdefault(row["decision"], []).append(row)
    if not sections:
        return []
    fields = [
        _METHOD,
        _figure("P", "per_class_precision", group="Per class"),
        _figure("R", "per_class_recall", group="Per class"),
        _figure("mean F1", "mean_class_f1", group="Per class"),
        _figure("harmonic F1", "harmonic_class_f1", group="Per class"),
        _figure("P", "overall_precision", group="Overall"),
        _figure("R", "overall_recall", group="Overall"),
        _figure("F1", "overall_f1", group="Overall"),
        _figure("Exact match", "exact_match"),
    ]
    dataset = results["dataset"]
    note = (
        "Plain label metrics, in percent. Mean F1 averages the classes' own F1; harmonic F1 is the harmonic "
        "mean of per-class P and R."
    )
    title = f"Label decisions on {dataset['title']}, against the {dataset['label_kind']} labels"
    return [_table(title, fields, sections, [note], best="F1")]


def per_tag_tables(results: Results) -> list[Table]:
    """A line per tag, the commonest first."""
    tags: dict[str, dict[str, Any]] = {}
    for row in results.get("per_tag", ()):
        line = tags.setdefault(row["tag"], {"tag": row["tag"], "images": row["images"]})
        line[f"P{row['k']}"] = row["precision"]
        line[f"R{row['k']}"] = row["recall"] if row["images"] else None
    if not tags:
        return []
    fields: list[Field] = [(Column("Tag"), lambda row: row["tag"]), _figure("Images", "images", ",")]
    for k in sorted({row["k"] for row in results["per_tag"]}):
        fields += [_figure(name, f"{name}{k}", group=size_name(k)) for name in "PR"]
    lines = sorted(tags.values(), key=lambda line: (-line["images"], line["tag"]))
    note = "Plain P and R of the single subset, in percent, with it and the labels completed by ancestors."
    return [_table(f"Each tag on {results['dataset']['title']}", fields, {"": lines}, [note])]


def by_size(rows: Sequence[Row]) -> dict[str, list[Row]]:
    return {size_name(k): [row for row in rows if row["k"] == k] for k in sorted({row["k"] for row in rows})}


def size_name(k: int) -> str:
    return "1 tag" if k == 1 else f"{k} tags"


_METHOD: Field = (Column("Method"), lambda row: row["method"])


def _figure(title: str, key: str, spec: str = ".1f", group: str = "") -> Field:
    return Column(title, group), lambda row: ABSENT if row.get(key) is None else format(row[key], spec)


def _seed_deviation(row: Row) -> str:
    scores = row.get("f1_by_seed", ())
    return f"{statistics.stdev(scores):.1f}" if len(scores) > 1 else ABSENT


def _gain_fields(baseline: str) -> list[Field]:
    def against(row: Row) -> Row | None:
        return None if row["method"] == baseline else row.get("versus", {}).get(baseline)

    def gain(row: Row) -> str:
        if (versus := against(row)) is None:
            return ABSENT
        low, high = versus["interval"]
        return f"{'*' if low > 0 or high < 0 else ''}{versus['difference']:+.1f}"

    def interval(row: Row) -> str:
        versus = against(row)
        return ABSENT if versus is None else "{:+.1f} to {:+.1f}".format(*versus["interval"])

    group = f"Over {baseline}"
    return [(Column("gain", group), gain), (Column("interval", group), interval)]


def _table(
    title: str,
    fields: Sequence[Field],
    sections: Mapping[str, Sequence[Row]],
    notes: Sequence[str],
    best: str | None = None,
) -> Table:
    """Leaves out the columns that no row fills, and marks each section's highest figure under `best`."""
    every_row = [row for rows in sections.values() for row in rows]
    name, *figures = fields
    filled = [name, *(field for field in figures if any(field[1](row) != ABSENT for row in every_row))]

    def section(heading: str, rows: Sequence[Row]) -> Section:
        columns = [[show(row) for row in rows] for _, show in filled]
        for (column, _), cells in zip(filled, columns, strict=True):
            if column.title == best and len(cells) > 1:
                highest = max(cells, key=float)
                cells[:] = [Best(cell) if cell == highest else cell for cell in cells]
        return Section(heading, list(zip(*columns, strict=True)))

    return Table(
        title, [column for column, _ in filled], [section(*item) for item in sections.items()], notes
    )
