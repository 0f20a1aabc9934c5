import numpy as np
import pytest

from d2ia_tf.research.experiments.statistics import mean_interval
from d2ia_tf.research.reports.findings import describe, glossary, leads, opening

PANEL = "Single subset, 3 tags"


def row_of(results, method):
    return next(row for row in results["scores"] if row["method"] == method)


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ([0.3, 1.3], "(+0.3 to +1.3) is clear"),
        ([0.03, 1.6], "(+0.03 to +1.6) is clear"),
        ([-0.03, 1.6], "(0.0 to +1.6) is not clear"),
    ],
)
def test_the_lead_is_over_the_next_method_and_not_over_a_variant(results, interval, verdict):
    row_of(results, "dia-tuned")["versus"]["d2ia"]["interval"] = interval
    assert leads(results)[PANEL] == (
        f"dia-tuned leads with an F1 of 35.0, 0.8 ahead of d2ia; the paired lead {verdict} of zero."
    )


def test_the_opening_names_the_best_method_its_significance_and_the_discriminators_worth(results):
    assert opening(results) == [
        "The best method is dia-tuned, with an F1 of 35.0 for one subset of 3 tags.",
        "Its lead over d2ia, +0.8 (+0.3 to +1.3), is significant.",
        "No discriminator helps measurably: d2ia is 0.0 (-0.5 to +0.5) from d2ia (control).",
    ]
    versus = row_of(results, "d2ia")["versus"]
    versus["d2ia (control)"] = {"difference": 2, "interval": [1, 3]}
    assert opening(results)[2].startswith("The discriminator helps in d2ia: ")
    versus["d2ia (no critic)"] = {"difference": -2, "interval": [-3, -1]}
    assert opening(results)[2].startswith("No discriminator helps measurably: d2ia is -2.0")
    results["dataset"]["test_images"] = 5
    assert "cannot say" in opening(results)[1] and "not tested" in opening(results)[2]


def test_a_higher_reference_row_is_not_hidden(results):
    row_of(results, "d2ia (control)")["f1"] = 36.0
    assert leads(results)[PANEL].endswith("zero. The reference row d2ia (control) is higher, at 36.0.")


def test_a_tie_and_a_lone_method_claim_no_lead(results):
    row_of(results, "d2ia")["f1"] = 35.0
    assert leads(results)[PANEL] == "dia-tuned and d2ia tie, with an F1 of 35.0."
    results["scores"] = [row_of(results, "dia")]
    assert leads(results) == {PANEL: "dia is the only method, with an F1 of 34.0."}


def test_stored_results_without_the_runner_up_say_what_they_lack(results):
    del results["methods"]
    for row in results["scores"]:
        del row["runner_up"]
        row["versus"].pop("d2ia", None)
    assert leads(results)[PANEL].endswith(
        "0.8 ahead of d2ia; these results hold no paired interval of that lead."
    )
    assert list(glossary(results)) == ["(before fine-tuning)", "(control)"]


def test_one_of_a_thing_is_singular(results):
    results["dataset"]["test_images"], results["seeds"] = 1, [0]
    assert describe(results) == "harbour: 260 tags, 1 test image, one run (seed 0)."


def test_an_interval_needs_thirty_images():
    assert mean_interval(np.arange(29.0)) is None
    low, high = mean_interval(np.arange(30.0))
    assert 10 < low < 14.5 < high < 19
