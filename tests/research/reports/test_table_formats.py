import pytest
from markdown_it import MarkdownIt

from d2ia_tf.research.reports.table_formats import (
    Best,
    Column,
    Section,
    Table,
    as_latex,
    as_markdown,
    as_text,
    escape_latex,
)

TABLE = Table(
    "Scores",
    [Column("Method"), Column("P", "A long heading"), Column("R", "A long heading"), Column("F1")],
    [Section("3 tags", [["dia", "1.0", "22.0", "3.0"], ["d2ia-plus", "10.0", "2.0", Best("30.0")]])],
    ["A note."],
)


def table_of_names(names):
    return Table("Names", [Column("Tag"), Column("N")], [Section("", [[name, "1"] for name in names])])


def test_text_aligns_figures_under_their_headings():
    assert as_text(TABLE).splitlines() == [
        "Scores",
        "",
        "              A long",
        "             heading",
        "Method             P     R    F1",
        "---------  ---------  ----  ----",
        "[3 tags]",
        "dia              1.0  22.0   3.0",
        "d2ia-plus       10.0   2.0  30.0",
        "",
        "A note.",
    ]


def test_the_best_figure_is_bold():
    assert "| d2ia-plus | 10.0 | 2.0 | **30.0** |" in " ".join(as_markdown(TABLE).split())
    assert r"d2ia-plus & 10.0 & 2.0 & \textbf{30.0} \\" in as_latex(TABLE)


def test_names_stay_text_in_markdown(awkward_names):
    names = [*awkward_names, "*a*", "_a_", "`a`", "&amp;", "![a](b)", "ends in \\"]
    tokens = MarkdownIt().enable("table").parse(as_markdown(table_of_names(names)))
    cells = [token.children for token in tokens if token.type == "inline"][3::2]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [[("text", n)] for n in names]


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        ("50%_&", r"50\%\_\&"),
        ("<b>", r"\textless{}b\textgreater{}"),
        ("\\par{}", r"\textbackslash{}par\{\}"),
        ("[1]*", "{[}1{]}{*}"),
        ("a---b\n\nc", "a-{}-{}-b c"),
    ],
)
def test_names_stay_text_in_latex(name, escaped):
    assert escape_latex(name) == escaped


@pytest.mark.parametrize(("rows", "environment"), [(44, "tabular"), (45, "longtable")])
def test_a_table_longer_than_a_page_can_break(rows, environment):
    assert rf"\begin{{{environment}}}" in as_latex(table_of_names(["tag"] * rows))
