"""One table model, written as terminal text, Markdown or LaTeX."""

import itertools
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

TEXT_WIDTH = 100
_GAP = "  "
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
    titles = [column.title for column in table.columns]
    widths = [max(map(len, cells)) for cells in zip(titles, *table.rows, strict=True)]

    def span(places: range) -> int:
        return sum(widths[place] + len(_GAP) for place in places) - len(_GAP)

    def line(cells: Sequence[str]) -> str:
        return _GAP.join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])])

    for group, places in table.groups:
        widths[places[0]] += max(0, len(group) - span(places))
    lines = [table.title, ""]
    if table.groups:
        lines.append(_GAP.join(_text_heading(group, span(places), places) for group, places in table.groups))
    lines.append(line(titles))
    width = span(range(len(widths)))
    for section in table.sections:
        lines.append((f"-- {section.title} " if section.title else "").ljust(width, "-"))
        lines += map(line, section.rows)
    if table.notes:
        lines += ["", *map(wrapped, table.notes)]
    return "\n".join(text.rstrip() for text in lines)


def wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, TEXT_WIDTH, break_on_hyphens=False)


def _text_heading(group: str, width: int, places: range) -> str:
    if group and len(places) > 1 and width >= len(group) + 4:
        return f" {group} ".center(width, "-")
    return group.rjust(width)


def as_markdown(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        shown = (f"**{escape_markdown(c)}**" if isinstance(c, Best) else escape_markdown(c) for c in cells)
        return f"| {' | '.join(shown)} |"

    figures = len(table.columns) - 1
    lines = [
        f"### {escape_markdown(table.title)}",
        "",
        line([f"{column.group} {column.title}".strip() for column in table.columns]),
        "|:--|" + "--:|" * figures,
    ]
    for section in table.sections:
        if section.title:
            lines.append(f"| *{escape_markdown(section.title)}* |" + " |" * figures)
        lines += map(line, section.rows)
    return "\n\n".join(["\n".join(lines), *map(escape_markdown, table.notes)])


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
