import re

import pytest

from d2ia_tf.research.reports import documents
from d2ia_tf.research.reports import score_tables as tables
from d2ia_tf.research.reports.table_formats import TEXT_WIDTH, Best

FORMATS = [documents.text_tables, documents.markdown_tables, documents.latex_tables]


def cells(table, section, name):
    [row] = [row for part in table.sections if part.title == section for row in part.rows if row[0] == name]
    return {f"{c.group} {c.title}".strip(): cell for c, cell in zip(table.columns[1:], row[1:], strict=True)}


def test_each_score_is_under_its_own_heading(results):
    single, ensemble = tables.score_tables(results)
    shared = {"P": "41.0", "R": "31.0", "F1": "34.0", "Conflicts": "12.5%", "Tags": "4.75", "Paths": "5.50"}
    assert cells(single, "5 tags", "dia") == shared
    assert cells(ensemble, "5 tags", "dia") == shared | {"Diversity": "0.62", "Bare F1": "33.0"}
    assert [row[0] for row in single.rows if isinstance(row[3], Best)] == ["dia-tuned"] * 2


def test_a_gain_is_starred_only_when_its_interval_is_clear_of_zero(results):
    single, _ = tables.gain_tables(results)
    assert cells(single, "3 tags", "d2ia") == {
        "F1": "34.2",
        "interval": "32.2 to 36.2",
        "SD": "0.3",
        "Over dia gain": "+0.2",
        "Over dia interval": "-0.3 to +0.7",
        "Over dia-tuned gain": "*-0.8",
        "Over dia-tuned interval": "-1.3 to -0.3",
    }


def test_a_method_is_set_against_its_own_variants(results):
    [table] = tables.variant_tables(results)
    assert list(cells(table, "3 tags", "d2ia over (control)").values()) == ["0.0", "-0.5 to +0.5"] * 2
    assert cells(table, "5 tags", "d2ia over (before fine-tuning)")["Ensemble gain"] == "*+1.2"


@pytest.mark.parametrize("write", FORMATS)
def test_zero_has_no_sign(results, write):
    results["scores"][-1]["versus"]["dia"] = {"difference": -0.04, "interval": [-0.04, 0.04]}
    assert "0.0 to 0.0" in write(results)
    assert "-0.0" not in write(results)


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize("stored", [True, False])
def test_under_thirty_images_there_are_no_intervals_or_stars(results, write, stored):
    results["dataset"]["test_images"] = 29
    for row in [] if stored else results["scores"]:
        row["f1_interval"] = None
        for gain in row["versus"].values():
            gain["interval"] = None
    text = " ".join(write(results).split())
    assert "With fewer than 30 test images" in text
    assert "too few images to tell" in text
    assert not re.search(r"\d to [-+\d]|\*}?[-+]\d", text)


@pytest.mark.parametrize("write", FORMATS)
def test_every_format_says_who_leads_and_what_each_method_is(results, write):
    text = " ".join(write(results).split())
    assert text.count("dia-tuned leads with an F1 of 35.0") == 4
    assert "A DPP on linear scores." in text
    assert "rewards shuffled among each batch" in text


def test_agreement_and_coverage_stand_beside_peoples_own(results):
    assert tables.people_tables(results) == []
    results["people"] = {"agreement": 47.1, "union_size": 7.5}
    for row in results["scores"]:
        row["agreement" if row["subset"] == "single" else "coverage"] = row["f1"] + row["k"] * len(
            row["subset"]
        )
    [table] = tables.people_tables(results)
    assert cells(table, "Among themselves", "people") == {
        "Agreement": "47.1",
        "Coverage": "-",
        "Union": "7.5",
    }
    assert cells(table, "3 tags", "dia") == {"Agreement": "52.0", "Coverage": "58.0", "Union": "2.8"}
    assert all("47.1" in write(results) for write in FORMATS)


def test_the_posters_long_table_comes_last_and_stays_off_the_terminal(results):
    assert "Exact match" in documents.text_tables(results)
    results["label_scores"] += [row | {"method": "warp", "overall_f1": 9} for row in results["label_scores"]]
    [short] = tables.decision_tables(results)
    assert short.rows == [("lsep", "55.0", "55.0"), ("warp", "9.0", "9.0")]
    assert "Exact match" not in documents.text_tables(results)
    assert "Exact match" in documents.markdown_tables(results).split("###")[-1]


def test_one_seed_and_no_baseline_leave_no_empty_columns(results):
    for row in results["scores"]:
        row |= {"versus": {}, "f1_by_seed": [row["f1"]]}
    assert list(cells(tables.gain_tables(results)[0], "3 tags", "d2ia")) == ["F1", "interval"]


def test_label_metrics_name_the_labels_that_they_were_measured_on(results):
    results["dataset"]["label_kind"] = "completed"
    [table] = tables.label_tables(results)
    assert "completed labels" in table.title
    shown = cells(table, "lsep", "top-k")
    assert [shown[f"Per class {name}"] for name in ("mean F1", "harmonic F1")] == ["56.0", "57.0"]
    assert shown["Overall F1"] == "55.0"


def test_our_rows_stand_beside_the_papers_but_get_no_gap_to_the_copied_row(results):
    results["dataset"]["paper_name"] = "espgame"
    [table] = tables.paper_tables(results)
    shown = cells(table, "Single subset, 3 tags", "d2ia")
    assert (shown["Ours F1"], shown["Paper F1"], shown["F1 gap"]) == ("34.20", "34.93", "-0.73")
    assert cells(table, "Single subset, 3 tags", "leml-dpp")["Ours F1"] == "-"
    assert cells(table, "Ensemble, 3 tags", "dia †")["F1 gap"] == "-"


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize(("paper_name", "shown"), [("espgame", True), ("iaprtc12", False), (None, False)])
def test_the_copied_row_is_explained_in_every_format(results, write, paper_name, shown):
    results["dataset"]["paper_name"] = paper_name
    assert ("is a copy of Table 2's" in write(results)) == shown
    assert ("32.39" in write(results)) == bool(paper_name)


def test_every_table_of_synthetic_data_says_so(results):
    results["dataset"] |= {"synthetic": True, "title": "demo (synthetic)"}
    assert ["(synthetic)" in table.title for table in tables.summary_tables(results)] == [True] * 6


def test_the_terminal_tables_fit_its_width(results):
    results["dataset"]["paper_name"] = "espgame"
    assert max(map(len, documents.text_tables(results).splitlines())) <= TEXT_WIDTH


def test_evaluate_lists_the_commonest_tag_first_and_ends_on_the_summary(results):
    for key in ("recipes", "curves", "samples", "notes"):
        del results[key]
    for row in results["scores"]:
        del row["f1_by_seed"], row["f1_interval"], row["versus"]
    results["per_tag"] = [
        {"tag": tag, "k": k, "precision": 10.0 * k, "recall": k * images, "images": images}
        for k in (3, 5)
        for tag, images in (("absent", 0), ("sky", 9))
    ]
    [table] = tables.per_tag_tables(results)
    assert table.rows == [
        ("sky", "9", "30.0", "27.0", "50.0", "45.0"),
        ("absent", "0", "30.0", "-", "50.0", "-"),
    ]
    text = documents.text_tables(results)
    assert text.index("Each tag") < text.index("Single subset")
    assert "uncertainty" not in text
