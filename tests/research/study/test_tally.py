import pytest

from d2ia_tf.research.study.answers import Answers
from d2ia_tf.research.study.comparisons import Question, Study
from d2ia_tf.research.study.tally import RaterCounts, Tally, tally_study


def tally(f1_winners, *raters):
    """Each argument has a sign per image: the model chosen, or a dot for no answer."""
    questions = [
        Question("", [[], []], [0.9, 0.3] if winner == "0" else [0.3, 0.9], left=index % 2)
        for index, winner in enumerate(f1_winners)
    ]
    answers = [
        Answers(f"r{n}", {i: "left" if int(v) == i % 2 else "right" for i, v in enumerate(votes) if v != "."})
        for n, votes in enumerate(raters)
    ]
    return tally_study(Study("zoo", "", False, ["a", "b"], 3, 0, 999, len(questions), questions), answers)


def test_votes_with_the_counts_of_the_papers_table_3_give_its_consistency():
    majority = "0" * 135 + "1" * 240
    dissent = "1" * 135 + "0" * 240
    counted = tally("0" * 62 + "1" * 73 + "0" * 63 + "1" * 177, *[majority] * 3, *[dissent] * 2)
    assert (counted.human.wins, counted.f1_wins, counted.human.consistent) == (
        [135, 240],
        [125, 250],
        [62, 177],
    )
    assert counted.human.consistency == pytest.approx(63.73, abs=0.005)


def test_ties_and_unanswered_images_are_counted_apart():
    counted = tally("000111", "000..1", "01.1.1", "1....1")
    human = counted.human
    assert (human.wins, human.ties, human.unanswered, human.partly_answered) == ([2, 2], 1, 1, 3)
    assert (counted.f1_wins, human.consistency) == ([3, 3], 100)
    assert human.raters[1] == RaterCounts("r1", wins=[1, 3], chose_left=4, agreed_with_f1=3)


def test_the_sign_test_is_two_sided():
    assert tally("00000", "11111").human.sign_test == pytest.approx(2 / 2**5)


def test_without_a_majority_there_is_no_rate():
    human = tally("01", "0.", "1.").human
    assert (human.wins, human.consistency, human.sign_test) == ([0, 0], None, None)


def test_without_raters_there_is_only_f1():
    assert tally("011") == Tally([1, 2], None)
    assert tally("") == Tally([0, 0], None)
