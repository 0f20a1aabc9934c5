"""One table model, written as terminal text, Markdown or LaTeX."""

import itertools
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import tabulate

TEXT_WIDTH = 100
_GROUP_WIDTH = 8  # A group's heading stands above its first column, and would widen it.
_ROWS_PER_LATEX_PAGE = 44
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#]")
_LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    # After a row's \\, LaTeX would take a bare [ or * for an argument of it.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "²": r"\textsuperscript{2}",
        "†": r"\dag{}",
    }
)


class Best(str):
    """A cell that is shown in bold, where the format has bold."""


@dataclass(frozen=True)
class Column:
    title: str
    group: str = ""  # a heading shared with the neighbours that have the same one


@dataclass(frozen=True)
class Section:
    title: str
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Table:
    """The first column holds names and the others figures. All text is plain: each format escapes it."""

    title: str
    columns: Sequence[Column]
    sections: Sequence[Section]
    notes: Sequence[str] = ()

    @property
    def rows(self) -> list[Sequence[str]]:
        return [row for section in self.sections for row in section.rows]

    @property
    def groups(self) -> list[tuple[str, range]]:
        """Each run of columns under one heading; empty where no column has one."""
        if not any(column.group for column in self.columns):
            return []
        runs = itertools.groupby(range(len(self.columns)), lambda place: self.columns[place].group)
        spans = [(group, list(places)) for group, places in runs]
        return [(group, range(places[0], places[-1] + 1)) for group, places in spans]


def as_text(table: Table) -> str:
    groups = {
        places[0]: textwrap.wrap(group, _GROUP_WIDTH, break_long_words=False)
        for group, places in table.groups
    }
    stacks = [[*groups.get(place, ()), column.title] for place, column in enumerate(table.columns)]
    headers = ["\n" * (max(map(len, stacks)) - len(stack)) + "\n".join(stack) for stack in stacks]
    rows: list[Sequence[str]] = []
    for section in table.sections:
        rows += [[f"[{section.title}]"], *section.rows] if section.title else section.rows
    return "\n\n".join([table.title, _tabulated(headers, rows, "simple"), *map(wrapped, table.notes)])


def _tabulated(headers: Sequence[str], rows: Sequence[Sequence[str]], style: str) -> str:
    alignments = ["left", *["right"] * (len(headers) - 1)]
    whole = [[*row, *[""] * (len(headers) - len(row))] for row in rows]
    return tabulate(whole, headers, style, disable_numparse=True, colalign=alignments if rows else None)


def wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, TEXT_WIDTH, break_on_hyphens=False)


def as_markdown(table: Table) -> str:
    def cell(text: str) -> str:
        return f"**{escape_markdown(text)}**" if isinstance(text, Best) else escape_markdown(text)

    headers = [cell(f"{column.group} {column.title}") for column in table.columns]
    rows: list[Sequence[str]] = []
    for section in table.sections:
        rows += [[f"*{cell(section.title)}*"]] if section.title else []
        rows += [list(map(cell, row)) for row in section.rows]
    parts = [f"### {cell(table.title)}", _tabulated(headers, rows, "pipe"), *map(cell, table.notes)]
    return "\n\n".join(parts)


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def as_latex(table: Table) -> str:
    """A booktabs table; a longtable where it would not fit on a page."""
    layout = "l" + "r" * (len(table.columns) - 1)
    caption = rf"\caption{{{escape_latex(' '.join([f'{table.title}.', *table.notes]))}}}"
    head, body = _latex_head(table), _latex_body(table)
    if len(table.rows) > _ROWS_PER_LATEX_PAGE:
        opening = [rf"\begin{{longtable}}{{{layout}}}", rf"{caption} \\", *head, r"\endfirsthead"]
        return "\n".join([*opening, *head, r"\midrule", r"\endhead", *body, r"\end{longtable}"])
    opening = [
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        caption,
        r"\smallskip",
    ]
    tabular = [rf"\begin{{tabular}}{{{layout}}}", *head, *body, r"\end{tabular}"]
    return "\n".join([*opening, *tabular, r"\end{table*}"])


def escape_latex(text: str) -> str:
    escaped = " ".join(text.split()).translate(_LATEX_ESCAPES)
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # TeX would join each of these pairs into one sign


def _latex_head(table: Table) -> list[str]:
    lines = [r"\toprule"]
    if table.groups:
        cells = (rf"\multicolumn{{{len(at)}}}{{c}}{{{escape_latex(group)}}}" for group, at in table.groups)
        lines.append(" & ".join(cells) + r" \\")
        lines += [rf"\cmidrule(lr){{{at.start + 1}-{at.stop}}}" for group, at in table.groups if group]
    return [*lines, _latex_row([column.title for column in table.columns])]


def _latex_body(table: Table) -> list[str]:
    lines = []
    for section in table.sections:
        lines.append(r"\midrule")
        if section.title:
            title = rf"\textit{{{escape_latex(section.title)}}}"
            lines.append(rf"\multicolumn{{{len(table.columns)}}}{{l}}{{{title}}} \\")
        lines += map(_latex_row, section.rows)
    return [*lines, r"\bottomrule"]


def _latex_row(cells: Sequence[str]) -> str:
    shown = (rf"\textbf{{{escape_latex(c)}}}" if isinstance(c, Best) else escape_latex(c) for c in cells)
    return " & ".join(shown) + r" \\"
