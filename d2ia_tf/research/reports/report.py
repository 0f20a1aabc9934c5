"""What `reproduce` leaves for readers: tables.md, tables.tex and one self-contained report.html."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from d2ia_tf.data.portable_paths import restored_path
from d2ia_tf.files import PathLike, write_text
from d2ia_tf.research.reports import documents, findings, plots
from d2ia_tf.research.reports import score_tables as tables
from d2ia_tf.research.reports.departures import departures
from d2ia_tf.research.reports.gains import has_intervals, too_few_note
from d2ia_tf.research.reports.paper import Results
from d2ia_tf.research.reports.table_formats import Best, Column, Section, Table
from d2ia_tf.runtime.printing.pages import templates_of, thumbnail, whole_page


def write_report(results: Results, folder: PathLike) -> None:
    folder = Path(folder)
    stored = [sample["photo"] for sample in results.get("samples", ())]
    photos = [photo and restored_path(photo, folder / "results.json") for photo in stored]
    # All three are made before any is written, so that a fault cannot leave a mix of two runs.
    markdown, latex, html = (
        documents.markdown_tables(results),
        documents.latex_tables(results),
        _page(results, photos),
    )
    write_text(folder / "tables.md", markdown)
    write_text(folder / "tables.tex", latex)
    with whole_page(folder / "report.html", list(filter(None, photos))) as page:
        page.write(html)


def _page(results: Results, photos: list[str | None]) -> str:
    intervals = has_intervals(results)
    return (
        templates_of("d2ia_tf.research.reports")
        .get_template("report.html")
        .render(
            is_best=lambda cell: isinstance(cell, Best),
            results=results,
            dataset=results["dataset"],
            description=findings.describe(results),
            opening=findings.opening(results),
            departures=departures(results),
            leads=findings.leads(results),
            glossary=findings.glossary(results),
            too_few_note=None if intervals else too_few_note(results),
            dot_plots={title: plots.dot_plot(rows, intervals) for title, rows in findings.panels(results)},
            paper_tables=tables.paper_tables(results),
            score_tables=tables.score_tables(results) + tables.per_tag_tables(results),
            people_tables=tables.people_tables(results),
            gain_tables=tables.gain_tables(results),
            control_tables=tables.variant_tables(results) + tables.noise_tables(results),
            decision_tables=tables.decision_tables(results),
            label_tables=tables.label_tables(results),
            phases=plots.training_curves(results.get("curves", ())),
            samples=list(zip(results.get("samples", ()), map(thumbnail, photos), strict=True)),
            recipes=_readable(results.get("recipes", {})),
        )
    )


def _readable(value: Any) -> Any:
    """Settings stay nested, a search's trials become a table, and the rest is spelled as `--set` takes it."""
    if isinstance(value, Mapping):
        return {name: _readable(item) for name, item in value.items() if item != []}
    if isinstance(value, list) and all(isinstance(item, Mapping) for item in value):
        names = list(dict.fromkeys(name for item in value for name in item))
        rows = [[_spelled(item.get(name, "-")) for name in names] for item in value]
        return Table("", [Column(name) for name in names], [Section("", rows)])
    return _spelled(value)


def _spelled(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_spelled, value))
    if isinstance(value, bool) or value is None:
        return "auto" if value is None else str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)
