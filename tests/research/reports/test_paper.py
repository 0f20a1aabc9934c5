import re

import pytest

from d2ia_tf.research.reports.paper import PAPER_TABLES, paper_table, released_weights_warnings


def test_the_figures_are_those_of_the_papers_text(shared):
    lines = (shared / "papers/d2ia-gan.txt").read_text(encoding="utf-8").splitlines()
    printed = [line.split("\t")[-6:] for line in lines if re.search(r"(\t\d\d\.\d\d){6}$", line)]
    ours = [(row.precision, row.recall, row.f1) for table in PAPER_TABLES.values() for row in table.rows]
    assert [float(cell) for line in printed for cell in line] == [figure for row in ours for figure in row]


def test_only_table_1s_dia_ensemble_is_marked_as_copied():
    rows = [(table.number, row) for table in PAPER_TABLES.values() for row in table.rows]
    copied = [(number, row.method, row.subset, row.k) for number, row in rows if row.copied]
    assert copied == [(1, "dia", "ensemble", 3), (1, "dia", "ensemble", 5)]


@pytest.mark.parametrize(
    ("paper_name", "synthetic", "split"),
    [(None, False, "test"), ("espgame", True, "test"), ("espgame", False, "validation")],
)
def test_the_paper_says_nothing_about_other_images(results, paper_name, synthetic, split):
    results["dataset"] |= {"name": "espgame", "paper_name": paper_name, "synthetic": synthetic}
    results["split"] = split
    assert paper_table(results) is None
    assert released_weights_warnings(results) == []


def test_only_dias_single_subset_warns_and_only_past_two_points(results):
    results["dataset"]["paper_name"] = "iaprtc12"
    three, five = (row for row in results["scores"] if (row["method"], row["subset"]) == ("dia", "single"))
    three |= {"precision": 42.65, "recall": 25.07, "f1": 29.87 + 1.99}
    five |= {"precision": 37.83, "recall": 34.62, "f1": 34.11 - 2.01}
    [warning] = released_weights_warnings(results)
    assert "With 5 tags" in warning
    assert "Table 2: F1 32.10 against 34.11." in warning
