import json

import pytest

from d2ia_tf.errors import InputError
from d2ia_tf.research.study.answers import Answers, read_answers
from d2ia_tf.research.study.comparisons import Question, Study

STUDY = Study(
    "zoo", "c0ffee", False, ["a", "b"], 3, 0, 9, 3, [Question("1.jpg", [[], []], [0.9, 0.3], 0)] * 3
)


def answers_text(**changes):
    answers = [{"question": 3, "choice": "left"}, {"question": 1, "choice": "right"}]
    stored = {
        "kind": "d2ia study answers",
        "format": 1,
        "study": STUDY.id,
        "rater": "Zoë",
        "answers": answers,
    }
    return json.dumps(stored | changes, indent=1, ensure_ascii=False)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_answers_are_read_as_a_browser_or_notepad_saves_them(tmp_path, encoding, newline):
    (tmp_path / "a.json").write_text(answers_text(), encoding=encoding, newline=newline)
    assert read_answers([tmp_path / "a.json"], STUDY) == [Answers("Zoë", {0: "right", 2: "left"})]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (answers_text(study="0123"), r"answers another study \(0123\)"),
        (answers_text(format=2), "has format 2"),
        (answers_text(format="1"), "is not an answers file"),
        (answers_text(kind="d2ia study"), "is not an answers file"),
        ("[]", "is not an answers file"),
        (answers_text()[:-9], "cannot be read as a rater's answers"),
        (answers_text(rater=" "), '"rater" must be a name'),
        (answers_text(answers=None), '"answers" must be a list'),
        (answers_text(answers=["left"]), "answer 1: must hold"),
        *(
            (answers_text(answers=[{"question": question, "choice": "left"}]), "from 1 to 3, not")
            for question in (0, 4, True, 1.5, "1")
        ),
        (answers_text(answers=[{"question": 1, "choice": "both"}]), "not 'both'"),
        (
            answers_text(answers=[{"question": 1, "choice": "left"}] * 2),
            "answer 2: question 1 is answered twice",
        ),
    ],
    ids=lambda value: "" if value.startswith("{") else value,
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"a.json.*{message}"):
        read_answers([tmp_path / "a.json"], STUDY)


def test_a_rater_counts_once_however_the_name_is_typed(tmp_path):
    (tmp_path / "a.json").write_text(answers_text(), encoding="utf-8")
    (tmp_path / "b.json").write_text(answers_text(rater=" ZOE\u0308"), encoding="utf-8")
    with pytest.raises(InputError, match="b.json: the rater .* has already answered in .*a.json"):
        read_answers([tmp_path / "a.json", tmp_path / "b.json"], STUDY)
