"""`evaluate`'s and `reproduce`'s results as terminal text, Markdown or LaTeX."""

import textwrap
from dataclasses import replace

from d2ia_tf.research.reports import findings
from d2ia_tf.research.reports import score_tables as tables
from d2ia_tf.research.reports.departures import departures
from d2ia_tf.research.reports.paper import Results
from d2ia_tf.research.reports.table_formats import (
    TEXT_WIDTH,
    Table,
    as_latex,
    as_markdown,
    as_text,
    escape_latex,
    escape_markdown,
    wrapped,
)


def text_tables(results: Results) -> str:
    # The list of tags comes first, or it would push the summary off the screen.
    shown = [*tables.per_tag_tables(results), *tables.summary_tables(results)]
    if len({row["method"] for row in results.get("label_scores", ())}) == 1:
        shown[-1:] = tables.label_tables(results)  # of one ranker, the whole of it is short
    parts = [
        wrapped(" ".join(findings.opening(results))),
        wrapped(findings.describe(results)),
        _text_list(findings.leads(results)),
        _text_list(findings.glossary(results)),
        *map(as_text, shown),
        wrapped(_in_a_paragraph(departures(results))),
        *map(wrapped, results.get("notes", ())),
    ]
    return "\n\n".join(filter(None, parts))


def markdown_tables(results: Results) -> str:
    parts = [
        escape_markdown(" ".join(findings.opening(results))),
        escape_markdown(findings.describe(results)),
        _markdown_list(findings.leads(results)),
        "### The methods" if (glossary := findings.glossary(results)) else "",
        _markdown_list(glossary),
        *map(as_markdown, tables.summary_tables(results)),
        escape_markdown(_in_a_paragraph(departures(results))),
        *map(escape_markdown, results.get("notes", ())),
        *map(as_markdown, _long_tables(results)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex_tables(results: Results) -> str:
    r"""A fragment to `\input`. It holds only tables, so a panel's sentence goes into its table's caption."""
    comments = [r"Needs \usepackage{booktabs,longtable}."]
    comments += map(escape_latex, [*findings.opening(results), findings.describe(results)])
    comments += map(escape_latex, [*departures(results), *results.get("notes", ())])
    present = [name for name in findings.SUBSETS if any(row["subset"] == name for row in results["scores"])]
    sentences = {
        table.title: [
            f"With {panel.partition(', ')[2]}, {lead}"
            for panel, lead in findings.leads(results, [subset]).items()
        ]
        for subset, table in zip(present, tables.score_tables(results), strict=True)
    }
    captioned = [
        replace(table, notes=[*sentences.get(table.title, ()), *table.notes])
        for table in tables.summary_tables(results)
    ]
    parts = [
        "\n".join(f"% {comment}" for comment in comments),
        *map(as_latex, captioned),
        _latex_glossary(findings.glossary(results)),
        *map(as_latex, _long_tables(results)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _in_a_paragraph(departed: list[str]) -> str:
    return " ".join(["Departures from the paper:", *departed]) if departed else ""


def _long_tables(results: Results) -> list[Table]:
    return [*tables.label_tables(results), *tables.per_tag_tables(results)]


def _text_list(lines: dict[str, str]) -> str:
    wrapper = textwrap.TextWrapper(TEXT_WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(f"{name}: {line}") for name, line in lines.items())


def _markdown_list(lines: dict[str, str]) -> str:
    return "\n".join(
        f"- **{escape_markdown(name)}**: {escape_markdown(line)}" for name, line in lines.items()
    )


def _latex_glossary(lines: dict[str, str]) -> str:
    if not lines:
        return ""
    rows = [rf"{escape_latex(name)} & {escape_latex(line)} \\" for name, line in lines.items()]
    opening = [r"\begin{table*}", r"\centering\footnotesize", r"\caption{The methods.}", r"\smallskip"]
    tabular = [r"\begin{tabular}{lp{0.7\linewidth}}", r"\toprule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*opening, *tabular, r"\end{table*}"])
