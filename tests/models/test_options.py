import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from d2ia_tf import InputError, Tagger
from d2ia_tf.backbones import litert
from d2ia_tf.photos.sidecars import SidecarWriter
from d2ia_tf.runtime.records import Request

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.mark.parametrize(
    ("exclude", "gone"),
    [
        (["Cat"], {"cat", "tiger"}),
        ("places, sky", {"Places|USA", "Places|USA|New York", "Places|Peru", "sky"}),
        (["USA"], {"Places|USA", "Places|USA|New York"}),
        (iter(["Places|USA|New York"]), {"Places|USA|New York"}),
    ],
)
def test_excluding_takes_a_branch_and_leaves_room_for_other_tags(photo_tagger, photos, exclude, gone):
    for record in photo_tagger.tag(photos, exclude=exclude, all_scores=True):
        assert set(record["scores"]) == set(photo_tagger.vocabulary.tags) - gone
        assert record["ensemble"] and not gone & set(record["ensemble"])


def test_excluding_an_unknown_tag_is_told(photo_tagger, photos, caplog):
    assert photo_tagger.tag(photos, exclude=["tigre"]) == photo_tagger.tag(photos)
    assert "no such tag to exclude: 'tigre'" in caplog.text


@pytest.mark.parametrize(("method", "decision"), [("dia", None), ("d2ia", None), ("lsep", "top-k")])
def test_stored_models_take_exclusions_too(method, decision):
    tagger = Tagger.load(FORMAT_1 / f"{method}.keras")
    features = np.random.default_rng(0).normal(size=(20, tagger.feature_count))

    def shown(exclude):
        return [record["ensemble"] for record in tagger.tag(features, 2, decision=decision, exclude=exclude)]

    assert any("sky" in tags for tags in shown(None))
    assert all(tags and "sky" not in tags for tags in shown(["sky"]))
    assert not any(shown(tagger.vocabulary.tags))


def test_a_rejected_tag_never_returns_for_that_photo_alone(photo_tagger, photos):
    before = photo_tagger.tag(photos)
    rejected = before[0]["ensemble"][0]
    SidecarWriter().decide(photos[0], reject=[rejected.upper()])
    after = photo_tagger.tag(photos)
    assert after[0]["ensemble"] and rejected not in after[0]["ensemble"] and after[1:] == before[1:]


def test_untagged_passes_over_keywords_but_not_over_suggestions(photo_tagger, photos):
    SidecarWriter().decide(photos[1], accept=["cat"])
    SidecarWriter().write(photos[2], ["cat"])
    found = [record["image"] for record in photo_tagger.tag(photos[:3], untagged=True)]
    assert found == [str(photos[0]), str(photos[2])]


def test_all_scores_adds_only_scores(photo_tagger, photos):
    for short, full in zip(photo_tagger.tag(photos), photo_tagger.tag(photos, all_scores=True), strict=True):
        assert full["subsets"] == short["subsets"] and full["scores"].items() > short["scores"].items()
        assert list(full["scores"].values()) == sorted(full["scores"].values(), reverse=True)


def test_a_lowest_score_leaves_no_subset_inside_another(photo_tagger, photos):
    for lowest in np.linspace(0.3, 0.9, 7):
        for record in photo_tagger.tag(photos, min_score=lowest):
            subsets = [set(subset) for subset in record["subsets"]]
            assert not any(one < other for one in subsets for other in subsets)


def test_threads_share_one_loaded_tower(photo_tagger, photos, tmp_path, monkeypatch):
    alone = photo_tagger.tag(photos)
    monkeypatch.setenv("D2IA_CACHE", str(tmp_path / "empty"))
    monkeypatch.delattr(litert, "Runner")
    with ThreadPoolExecutor(6) as pool:
        assert [record for (record,) in pool.map(photo_tagger.tag, photos)] == alone


def test_bad_options_are_refused_at_the_call(photo_tagger, photos):
    with pytest.raises(InputError, match="auto, float32, half, int8"):
        photo_tagger.stream(photos, precision="double")
    with pytest.raises(InputError, match="only photos can be untagged"):
        photo_tagger.stream(np.ones((1, photo_tagger.feature_count)), untagged=True)
    with pytest.raises(TypeError, match="subset"):
        photo_tagger.stream(photos, subset=2)


def test_the_default_tagger_is_everyday_and_features_must_name_theirs(refused):
    assert Tagger.load().vocabulary.tags == Tagger.load("everyday").vocabulary.tags
    assert "--model=corel5k" in refused("tag", "--features=own.npy")


@pytest.mark.parametrize("method", [Tagger.tag, Tagger.stream])
def test_every_option_is_in_the_signature_with_its_default(method):
    defaults = {name: each.default for name, each in inspect.signature(method).parameters.items()}
    assert defaults.items() >= vars(Request()).items()


def test_a_pickled_everyday_loads_in_a_fresh_process():
    script = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer).vocabulary))"
    tagger = Tagger.load()
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(tagger))
    assert int(printed) == len(tagger.vocabulary)
