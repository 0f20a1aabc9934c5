import json
import re

import numpy as np
import pytest

import d2ia_tf
from d2ia_tf.photos.sidecars import SidecarWriter
from tests.drawn_library import COLOURS, draw, draw_library

pytestmark = pytest.mark.usefixtures("no_people")


def verdicts(tagger):
    return {row["tag"]: row["verdict"] for row in tagger.about["account"]["tags"]}


def test_from_keywords_to_tags_on_new_photos(d2ia, tmp_path, tiny_siglip):
    new = draw_library(tmp_path / "photos")
    (tmp_path / "photos/broken.jpg").write_bytes(b"no photo")
    learned = d2ia("learn", "photos", "--words=kite,lime", f"--backbone={tiny_siglip}", "--out=mine.keras")
    assert learned.status == 0 and "broken.jpg" in learned.err
    assert "trusted         12      100%   100%  Fruit|Cherry\n" in learned.out
    assert "do not predict them: Places, Places|New York." in learned.out

    tagged = d2ia("tag", *new, "--model=mine.keras", "--format=jsonl", "--all-scores")
    records = list(map(json.loads, tagged.out.splitlines()))
    words = d2ia_tf.tagger_from_words(["kite"], backbone=tiny_siglip).tag(new, all_scores=True)
    in_python = d2ia_tf.Tagger.load("mine.keras").tag(new)
    for record, kind, from_word, same in zip(records, COLOURS, words, in_python, strict=True):
        assert [tag for tag in record["ensemble"] if tag != "kite"] == [kind] and record["scores"][kind] > 0.8
        assert set(record["scores"]) == {*COLOURS, "Fruit", "kite"}
        assert record["scores"]["kite"] == pytest.approx(from_word["scores"]["kite"], rel=0.01)
        assert record["subsets"] == same["subsets"]


def test_a_tag_that_is_wrong_whenever_it_is_given_is_left_out(d2ia, tmp_path, tiny_siglip):
    """Each tag is on a random four of the red photos. It ranks well, yet held out it loses to the others."""
    random, rows = np.random.RandomState(0), []
    photos = {f"t{tag}": random.permutation(12)[:4] for tag in range(24)}
    for n in range(72):
        draw(tmp_path / "photos" / f"{n}.jpg", "Fruit|Cherry" if n < 12 else "Sea")
        rows.append(f"{n}.jpg,{';'.join(tag for tag in photos if n in photos[tag]) or 'sea'}")
    (tmp_path / "tags.csv").write_text("\n".join(["image,tags", *rows]))
    learned = d2ia("learn", "photos", "--tags=tags.csv", f"--backbone={tiny_siglip}", "--out=mine.keras")
    always_wrong = re.findall(r"^(.*?) +4 +0% +0%  (t\d+)$", learned.out, re.MULTILINE)
    assert {verdict for verdict, _ in always_wrong} == {"left out"}, learned.out
    assert not {tag for _, tag in always_wrong} & set(d2ia_tf.Tagger.load("mine.keras").vocabulary.tags)


def test_a_tags_file_a_hierarchy_exclusions_and_decisions(tmp_path, tiny_siglip):
    new = draw_library(tmp_path)
    rows = [f"{n:02}.jpg,{('ruby', 'jade', 'navy')[n % 3]};me,train" for n in range(30)]
    (tmp_path / "tags.csv").write_text("\n".join(["image,tags,split", *rows, "30.jpg,secret,test"]))
    (tmp_path / "tree.csv").write_text(
        "tag,relation,other\nruby,parent,gem\ngem,parent,stone\nme,parent,people\n"
    )
    SidecarWriter().decide(new[2], accept=["Wave"], reject=["jade"])
    SidecarWriter().write(new[0], ["unreviewed"])
    tagger = d2ia_tf.learn(
        tmp_path, tmp_path / "tags.csv", ["stone", "people"], tmp_path / "tree.csv", ["people"], tiny_siglip
    )
    assert verdicts(tagger) == dict.fromkeys(["ruby", "jade", "navy", "stone"], "trusted") | {
        "Wave": "untested"
    }
    vocabulary = tagger.vocabulary
    assert [[vocabulary.tags[tag] for tag in edge] for edge in vocabulary.edges] == [["ruby", "stone"]]
    assert tagger.about["account"]["photos"] == 31


def test_words_alone_serve_where_no_photo_has_keywords(tmp_path, tiny_siglip):
    new = draw_library(tmp_path, keyworded=False)
    words = ["Toys|kite", "Toys|ball"]
    learned = d2ia_tf.learn(tmp_path, words=words, backbone=tiny_siglip)
    assert verdicts(learned) == dict.fromkeys(words, "word only")
    expected = d2ia_tf.tagger_from_words(words, backbone=tiny_siglip).tag(new[0], all_scores=True)
    assert learned.tag(new[0], all_scores=True)[0]["scores"] == pytest.approx(expected[0]["scores"], rel=1e-3)


def test_refusals(refused, tmp_path):
    draw_library(tmp_path / "bare", keyworded=False)
    draw_library(tmp_path / "photos")
    (tmp_path / "tags.csv").write_text("image,tags\nelsewhere.jpg,sea\n")
    assert "one folder" in refused("learn", "--out=a.keras")
    assert ".keras" in refused("learn", "photos", "--out=model.h5")
    assert "cannot be written" in refused("learn", "photos", "--out=tags.csv/a.keras")
    assert "no such folder" in refused("learn", "nowhere", "--out=a.keras")
    assert "none of its 39 photos has keywords" in refused("learn", "bare", "--out=a.keras")
    assert "elsewhere.jpg" in refused("learn", "photos", "--tags=tags.csv", "--out=a.keras")
    assert "every tag is excluded" in refused(
        "learn", "photos", "--exclude=fruit,sea,places", "--out=a.keras"
    )


def test_as_a_method_of_reproduce(d2ia, tmp_path, tiny_siglip, demo):
    from d2ia_tf.research.methods.registry import find_method

    draw_library(tmp_path / "photos")
    assert d2ia("prepare", "--images=photos", f"--backbone={tiny_siglip}", "--out=data.h5").status == 0
    dataset, suits = d2ia_tf.Dataset.load("data.h5"), find_method("learn").suits
    assert suits(dataset) and not suits(demo)
    assert d2ia("train", "--dataset=data.h5", "--method=learn", "--set=photos=27", "--out=run").status == 0
    tagger = d2ia_tf.Tagger.load("run/model.keras")
    assert "Places|New York" in tagger.about["chosen"]["left_out"]
    single = d2ia_tf.evaluate(tagger, dataset, 3)["scores"][0]
    assert single["precision"] == 100 and single["mean_size"] == 1
    refusal = d2ia("train", "--dataset=demo", "--method=learn", "--out=other")
    assert refusal.status == 2 and "needs the photos" in refusal.err
