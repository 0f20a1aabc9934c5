"""The page with a real tagger, on a backbone with random weights."""

from pathlib import Path

import pytest

import d2ia_tf
from d2ia_tf.review.model import ModelSuggester
from tests.drawn_library import draw_library

pytestmark = pytest.mark.usefixtures("no_people")


def test_learning_from_decisions_refreshes_the_suggestions(tmp_path, start, tiny_siglip):
    draw_library(tmp_path, keyworded=False)
    (tmp_path / "broken.jpg").write_bytes(b"no photo")
    words = d2ia_tf.tagger_from_words(["Toys|kite", "cherry"], backbone=tiny_siglip)
    words.save(model := tmp_path / "words.keras")
    review = start(tmp_path, lambda: ModelSuggester(tmp_path, model, None))
    assert "nothing to learn from" in review.learn()["summary"]
    for number in range(15):
        review.decide(f"{number:02}.jpg", {"Fruit|Cherry": "rejected" if number % 3 else "accepted"})
    assert {row["tag"]: row["verdict"] for row in review.learn()["tags"]}["Fruit|Cherry"] == "trusted"
    assert sorted(review.view("tag", "Fruit|Cherry")) == [
        *(f"{n}.jpg" for n in range(15, 36, 3)),
        "new-0.jpg",
    ]
    assert len(review.view("phrase", "a red thing")) == 39


def test_a_learned_model_keeps_its_lessons_in_a_new_folder_and_is_not_tested_on_its_own(
    tmp_path, start, tiny_siglip
):
    draw_library(tmp_path / "old")
    learned = d2ia_tf.learn(tmp_path / "old", exclude=["Sea", "Places"], backbone=tiny_siglip)
    learned.save(model := tmp_path / "learned.keras")
    again = start(tmp_path / "old", lambda: ModelSuggester(tmp_path / "old", model, None)).learn()
    account = learned.about["account"]["tags"]
    assert {row["tag"]: row for row in again["tags"]} == {row["tag"]: row for row in account}

    draw_library(tmp_path / "new", keyworded=False)
    review = start(tmp_path / "new", lambda: ModelSuggester(tmp_path / "new", model, None))
    review.decide("new-2.jpg", {"Wave": "accepted"})
    assert review.learn()["title"] == "Learned" and "Fruit|Lime" in review.tags("new-1.jpg")


def test_what_was_learned_outlives_the_server_and_can_be_taken_back(tmp_path, start, tiny_siglip):
    draw_library(tmp_path, keyworded=False)
    d2ia_tf.tagger_from_words(["kite"], backbone=tiny_siglip).save(model := tmp_path / "words.keras")
    review = start(tmp_path, lambda: ModelSuggester(tmp_path, model, None))
    assert review.client.post("/secret/api/go-back", json={}).status_code == 400
    for number in range(15):
        review.decide(f"{number:02}.jpg", {"Cherry": "rejected" if number % 3 else "accepted"})
    review.learn()

    review = start(tmp_path, lambda: ModelSuggester(tmp_path, model, None))
    assert "Cherry" in review.tags("new-0.jpg") and review.get("status")["can_go_back"]
    found = d2ia_tf.find(tmp_path, "cherry", top=13)
    assert {Path(match["image"]).stem for match in found} == {"new-0", *(f"{n:02}" for n in range(0, 36, 3))}
    review.client.post("/secret/api/go-back", json={})
    assert not review.until(lambda status: status["lesson"] and not status["waiting"])["can_go_back"]
    assert "Cherry" not in review.tags("new-0.jpg") and review.tags("00.jpg", "accepted") == ["Cherry"]


def test_teaching_one_tag_leaves_the_others_alone(tmp_path, start, tiny_siglip):
    draw_library(tmp_path, keyworded=False)
    (tree := tmp_path / "tree.csv").write_text("tag,relation,other\ncherry,parent,fruit\n")
    words = d2ia_tf.tagger_from_words(["cherry", "fruit", "kite"], tree, backbone=tiny_siglip)
    words.save(model := tmp_path / "words.keras")
    review = start(tmp_path, lambda: ModelSuggester(tmp_path, model, None))
    for number in range(15):
        review.decide(f"{number:02}.jpg", {"cherry": "rejected" if number % 3 else "accepted"})
    review.learn()
    taggers = words, d2ia_tf.Tagger.load(tmp_path)
    before, after = (each.tag(tmp_path / "new-0.jpg", all_scores=True)[0]["scores"] for each in taggers)
    assert after.pop("cherry") > before.pop("cherry") + 0.2 and after == pytest.approx(before, rel=1e-3)
