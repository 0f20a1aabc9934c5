import json

import numpy as np
import pytest

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError
from d2ia_tf.research.study.comparisons import Study, design_study, worth_asking
from d2ia_tf.semantics.vocabulary import Vocabulary

IMAGES = 60
# Every image is labelled a, b, c, d.
THREE_OF_FOUR = [["b", "a"], ["c"]]  # F1 6/7
ONE_OF_THREE = [["a", "e"], ["f", "e"], ["a", "f"]]  # F1 2/7
ALL_WRONG = [["e", "f"]]


def design(poor=ONE_OF_THREE, **settings):
    """The second model is worse on the even rows, and the same or irrelevant on the odd ones."""
    vocabulary = Vocabulary.from_hierarchy(list("abcdef"))
    dataset = Dataset.from_arrays(
        vocabulary, np.ones((IMAGES + 4, 2)), vocabulary.encode(["abcd"] * (IMAGES + 4))
    )
    sets = [THREE_OF_FOUR] * IMAGES, [poor, THREE_OF_FOUR, poor, ALL_WRONG] * (IMAGES // 4)
    return design_study(dataset, np.arange(4, IMAGES + 4), ["good", "poor"], sets, k=2, **settings)


def test_the_filter_is_strict_on_both_limits():
    f1 = np.array([[0.21, 0.37], [0.9, 0.21], [0.2, 0.9], [0.9, 0.2], [0.25, 0.4], [0.5, 0.5]])
    assert worth_asking(f1).tolist() == [True, True, False, False, False, False]


def test_questions_are_the_filtered_images_with_sorted_sets_and_their_ensembles_f1():
    study = design()
    assert sorted(int(question.image) for question in study.questions) == list(range(4, IMAGES + 4, 2))
    assert (study.images, study.passed, study.k) == (IMAGES, IMAGES // 2, 2)
    question = study.questions[0]
    assert question.sets == [[["a", "b"], ["c"]], [["a", "e"], ["e", "f"], ["a", "f"]]]
    assert question.f1 == pytest.approx([6 / 7, 2 / 7], abs=1e-6)


def test_both_lists_have_one_length_and_may_hold_tags_of_another_vocabulary():
    longer = [["a", "kite"], ["e", "f"], ["sky"]]
    assert design(longer).questions[0].sets[1] == [["a", "kite"], ["e"]]
    assert design(longer, whole_sets=True).questions[0].sets[1] == longer


def test_order_and_sides_follow_the_seed_and_sides_are_balanced():
    study, other = design(seed=1), design(seed=2)
    assert study.id == design(seed=1).id != other.id
    for field in ("image", "left"):
        assert [getattr(q, field) for q in study.questions] != [getattr(q, field) for q in other.questions]
    lefts = [question.left for question in study.questions]
    assert sum(lefts) == len(lefts) / 2
    assert len(set(lefts[::2])) == 2


def test_a_limit_takes_a_balanced_sample():
    study = design(limit=8)
    assert (study.passed, len(study.questions), sum(q.left for q in study.questions)) == (30, 8, 4)
    with pytest.raises(InputError, match="at least 1"):
        design(limit=0)


def test_a_saved_study_loads_as_it_was(tmp_path):
    design().save(tmp_path / "study.json")
    assert Study.load(tmp_path / "study.json") == design()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored["study"]["questions"].reverse(), "was changed after it was made"),
        (lambda stored: stored.update(format=2), "has format 2"),
        (lambda stored: stored.pop("kind"), "is not a d2ia study"),
        (lambda stored: stored["study"].pop("k"), "cannot be read as a d2ia study"),
    ],
)
def test_a_changed_key_is_refused(tmp_path, change, message):
    path = tmp_path / "study.json"
    design().save(path)
    stored = json.loads(path.read_text())
    change(stored)
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match=message):
        Study.load(path)
