"""What `reproduce` leaves for readers: tables.md, tables.tex and one self-contained report.html."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from d2ia_tf.files import PathLike, write_text
from d2ia_tf.reports import plots
from d2ia_tf.reports import score_tables as tables
from d2ia_tf.reports.pages import TEMPLATES, thumbnail, whole_page
from d2ia_tf.reports.paper import Results


def write_report(results: Results, folder: PathLike) -> None:
    folder = Path(folder)
    # All three are made before any is written, so that a fault cannot leave a mix of two runs.
    markdown, latex, html = tables.markdown_tables(results), tables.latex_tables(results), _page(results)
    write_text(folder / "tables.md", markdown)
    write_text(folder / "tables.tex", latex)
    with whole_page(folder / "report.html") as page:
        page.write(html)


def _page(results: Results) -> str:
    return TEMPLATES.get_template("report.html").render(
        results=results,
        dataset=results["dataset"],
        description=tables.describe(results),
        dot_plots=dict(_dot_plots(results)),
        paper_tables=tables.paper_tables(results),
        score_tables=tables.score_tables(results) + tables.per_tag_tables(results),
        gain_tables=tables.gain_tables(results),
        label_tables=tables.label_tables(results),
        phases=plots.training_phases(results.get("curves", ())),
        samples=[(sample, thumbnail(sample["photo"])) for sample in results.get("samples", ())],
        recipes={method: dict(_settings(recipe)) for method, recipe in results.get("recipes", {}).items()},
    )


def _dot_plots(results: Results) -> Iterator[tuple[str, plots.DotPlot]]:
    for subset, name in tables.SUBSETS.items():
        for size, rows in tables.by_size([r for r in results["scores"] if r["subset"] == subset]).items():
            yield f"{name}, {size}", plots.dot_plot(rows)


def _settings(recipe: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested settings get dotted names, and values are spelled as in a recipe file."""
    for name, value in recipe.items():
        if isinstance(value, Mapping):
            yield from _settings(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", json.dumps(value, ensure_ascii=False)
