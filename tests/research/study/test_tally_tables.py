from d2ia_tf.research.study.comparisons import Study
from d2ia_tf.research.study.tally import HumanVerdict, RaterCounts, Tally
from d2ia_tf.research.study.tally_tables import study_tables

STUDY = Study("demo (synthetic)", "c0ffee", True, ["a", "b"], 3, 0, 2000, 400, [None] * 10)


def test_without_answers_there_is_only_the_f1_row():
    [table] = study_tables(STUDY, Tally([3, 7], None))
    assert table.title == "Subject study on demo (synthetic), 3 tags"
    assert table.rows == [["semantic F1", "3", "7", "10"]]
    assert "400 of 2,000 images pass" in table.notes[0]
    assert "a random 10 of them" in table.notes[0]


def test_answers_add_the_human_rows_and_a_line_per_rater():
    raters = [RaterCounts("r1", [4, 4], 2, 6), RaterCounts("r2", [0, 0], 0, 0)]
    summary, each = study_tables(
        STUDY, Tally([3, 7], HumanVerdict([2, 4], [1, 3], 66.7, 0.69, 3, 1, 5, raters))
    )
    assert summary.rows == [
        ["human majority", "2", "4", "6"],
        ["semantic F1", "3", "7", "10"],
        ["consistency", "1", "3", "66.67%"],
    ]
    assert "3 tied, 1 unanswered. Images that only some raters answered: 5." in summary.notes[1]
    assert each.rows == [["r1", "4", "4", "8", "25.00%", "75.00%"], ["r2", "0", "0", "0", "-", "-"]]
