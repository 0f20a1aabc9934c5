import io
import json
import os
import re
import socket
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image

from d2ia_tf.errors import InputError
from d2ia_tf.photos.decisions import read_decisions
from d2ia_tf.photos.keywords import read_keywords
from d2ia_tf.photos.sidecars import SidecarWriter
from tests.plain_xmp import bag, packet
from tests.review.stand_in import draw_photos


def give_keyword(photo, keyword):
    Path(f"{photo}.xmp").write_text(packet(bag("lr:hierarchicalSubject", [keyword])))


def test_decisions_reach_the_sidecar_and_leave_the_photo_alone(review, photos):
    before = (photos / "a.png").read_bytes()
    review.decide("a.png", {"dog": "accepted", "man": "rejected", " Pets | Rex": "accepted"})
    assert set(read_keywords(photos / "a.png").assigned) == {"dog", "Pets|Rex"}
    assert read_decisions(photos / "a.png").rejected == ("man",)
    assert (photos / "a.png").read_bytes() == before
    assert review.view("checked") == ["a.png"] and review.view("open") == ["b.png", "c.png", "trip/d.png"]


def test_the_answer_undoes_a_decision_to_the_verdict_before(review, photos):
    review.decide("a.png", {"dog": "rejected"})
    answer = review.decide("a.png", {"dog": "accepted", "Rex": "accepted"})
    review.client.post("/secret/api/decisions", json={"changes": answer["undo"]})
    assert (review.tags("a.png", "rejected"), review.tags("a.png")) == (["dog"], ["man"])
    assert read_keywords(photos / "a.png").assigned == ()


def test_a_rejected_tag_returns_neither_after_learning_nor_in_a_moved_folder(review, photos, start, stand_in):
    review.decide("a.png", {"man": "rejected"})
    assert review.learn()["title"] == "Learned"
    assert [(each.photo.name, each.rejected, each.tags) for each in stand_in.taught] == [
        ("a.png", ("man",), ())
    ]
    assert review.tags("a.png") == ["dog", "learned"]
    moved = start(photos.rename(photos.with_name("moved")))
    assert moved.tags("a.png") == ["dog", "learned"] and "a.png" not in moved.view("tag", "man")
    stale = {"photo": review.ids["b.png"], "tag": "dog", "verdict": "accepted"}
    assert "reload" in moved.client.post("/secret/api/decisions", json={"changes": [stale]}).text


def test_decisions_made_at_once_on_one_photo_are_all_kept(review, photos):
    tags = [f"tag {number}" for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda tag: review.decide("a.png", {tag: "accepted"}), tags))
    assert sorted(read_keywords(photos / "a.png").assigned) == tags


def test_suggestions_go_into_the_persons_own_tree(photos, start):
    give_keyword(photos / "b.png", "Animals|Dog")
    review = start(photos)
    review.until(lambda status: ["Animals|Dog", 2] in status["tags"])
    assert review.tags("a.png") == ["Animals|Dog", "man"] and review.tags("b.png") == ["man"]
    review.decide("a.png", {"Animals|Dog": "accepted"})
    assert read_keywords(photos / "a.png").assigned == ("Animals|Dog",)
    assert review.get("completions", text="do") == [{"tag": "Animals|Dog", "own": True}]
    assert "your own keyword" in review.decide("b.png", {"Animals|Dog": "rejected"})["errors"][0]


def test_what_other_programs_wrote_meanwhile_is_shown(review, photos):
    give_keyword(photos / "a.png", "man")
    SidecarWriter().write(photos / "a.png", ["kite"])
    assert review.photo("a.png")["keywords"] == ["man"] and review.tags("a.png") == ["dog", "kite"]


def test_views_of_a_tag_and_searches(review):
    assert review.view("tag", "dog") == ["b.png", "trip/d.png", "a.png"]
    review.decide("trip/d.png", {"man": "accepted"})
    review.decide("a.png", {"man": "rejected"})
    assert review.view("search", "MAN") == ["trip/d.png", "b.png"]
    assert review.get("view", view="search", text="ma")["view"] == "phrase"
    assert review.view("tag", "man") == ["b.png"]
    assert review.view("phrase", "something blue")[0] == "c.png"
    assert [each["tag"] for each in review.get("completions", text="sea")] == ["sea", "seal"]


def test_searches_by_several_tags_by_subfolder_and_by_likeness(review):
    review.decide("b.png", {"man": "rejected"})
    assert review.view("search", "dog, man") == ["a.png", "trip/d.png"]
    assert review.get("view", view="search", text="dog", folder="trip/")["ids"] == [review.ids["trip/d.png"]]
    assert review.view("like", review.ids["b.png"])[-1] == "c.png"


def test_a_finished_photo_stays_finished_and_its_new_suggestions_wait_apart(review, start, photos):
    review.decide("a.png", {"dog": "accepted", "man": "rejected"})
    review.decide("b.png", {"dog": "accepted"})
    review.learn()
    for each in (review, start(photos)):
        assert each.view("checked") == each.view("news") == ["a.png"]
        assert each.get("status")["counts"] == {"open": 3, "checked": 1, "news": 1}
        assert "a.png" not in each.view("tag", "learned") and len(each.view("open")) == 3


def test_a_phrase_at_start_up_says_that_the_model_is_loading(photos, start, stand_in):
    loaded = threading.Event()
    review = start(photos, lambda: loaded.wait(20) and stand_in, wait=False)
    assert "still loading" in review.get("view", view="phrase", text="blue")["note"]
    loaded.set()


def test_a_suggested_flower_is_not_filed_as_a_relative(photos, start, stand_in):
    give_keyword(photos / "b.png", "People|Family|Dog")
    stand_in.people = ["People|Family|Dog"]
    review = start(photos)
    review.until(lambda status: ["dog", 2] in status["tags"] or ["dog", 3] in status["tags"])
    assert review.tags("a.png") == ["dog", "man"]


def test_the_page_works_before_the_model_and_its_photos_come_first(tmp_path, start, stand_in):
    stand_in.may_suggest.clear()
    review = start(draw_photos(tmp_path, {f"{n:02}.png": (200, 0, 0) for n in range(30)}), wait=False)
    assert review.decide("00.png", {"Rex": "accepted"})["errors"] == []
    assert review.photo("29.png")["waiting"]
    stand_in.may_suggest.set()
    review.until()
    assert stand_in.seen.index("29.png") <= 8 and len(stand_in.seen) == 30


def test_a_model_that_fails_is_reported_and_decisions_go_on(photos, start):
    def load():
        raise InputError("model.keras: no such file")

    review = start(photos, load, wait=False)
    assert "no such file" in review.until(lambda status: status["error"])["error"]
    assert review.decide("a.png", {"Rex": "accepted"})["undo"]
    assert review.client.post("/secret/api/learn", json={}).status_code == 400


def test_damaged_files_are_named_and_never_overwritten(photos, start):
    (photos / "broken.jpg").write_bytes(b"no photo")
    (photos / "a.png.xmp").write_bytes(b"<x:xmpmeta")
    draw_photos(photos, {os.fsdecode(b"caf\xe9.png"): (0, 0, 200)})
    review = start(photos)
    assert "broken.jpg" in review.photo("broken.jpg")["error"] and "broken.jpg" not in review.view("open")
    assert "a.png.xmp" in review.decide("a.png", {"dog": "accepted"})["errors"][0]
    assert (photos / "a.png.xmp").read_bytes() == b"<x:xmpmeta"
    assert review.decide("caf?.png", {"sea": "accepted"})["errors"] == []
    assert review.learn()["title"] == "Learned"


@pytest.mark.parametrize("tag", ["", " | ", "x" * 201, "bell\x07", "d2ia|dog", "\ud800"])
def test_a_tag_that_cannot_be_kept_is_refused(review, photos, tag):
    assert len(review.decide("a.png", {tag: "accepted"})["errors"]) == 1
    assert not list(photos.glob("*.xmp"))


@pytest.mark.parametrize("body", [[], {}, {"changes": [{"photo": 1}]}, {"changes": ["dog"]}])
def test_a_malformed_request_is_refused(review, body):
    assert review.client.post("/secret/api/decisions", json=body).status_code == 400


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "photos.example"},
        {"Host": "localhost.example:8642", "Origin": "http://localhost.example:8642"},
        {"Origin": "http://photos.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_are_refused(review, photos, headers):
    change = {"photo": review.ids["a.png"], "tag": "dog", "verdict": "accepted"}
    paths = [
        "/secret/",
        "/secret/api/status",
        f"/secret/photos/{review.ids['a.png']}/small",
        "/secret/static/review.js",
    ]
    answers = [review.client.get(path, headers=headers) for path in paths]
    answers.append(review.client.post("/secret/api/decisions", json={"changes": [change]}, headers=headers))
    assert {answer.status_code for answer in answers} <= {400, 403} and not list(photos.glob("*.xmp"))


def test_nothing_outside_the_folder_is_served(photos, start, tmp_path):
    outside = draw_photos(tmp_path / "photos-private")
    (photos / "link.png").symlink_to(outside / "a.png")
    (photos / "linked").symlink_to(outside)
    review = start(photos)
    assert sorted(review.ids) == ["a.png", "b.png", "c.png", "trip/d.png"]
    address = f"/secret/photos/{review.ids['c.png']}/small"
    assert Image.open(io.BytesIO(review.client.get(address).data)).getpixel((9, 9))[2] > 200
    (photos / "c.png").unlink()
    (photos / "c.png").symlink_to(outside / "c.png")
    for path in (address, "/secret/photos/..%2Fphotos-private%2Fa.png/small", "/secret/static/../app.py"):
        assert review.client.get(path).status_code in (400, 404)


@contextmanager
def running(photos):
    """Gives the address of a server in its own process, and kills that afterwards."""
    command = [sys.executable, "-m", "tests.review.stand_in", photos]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parents[2]
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def test_a_decision_survives_a_kill_and_the_tab_a_restart(photos, user_state):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with running(photos) as address:
        assert re.fullmatch(r"http://127.0.0.1:\d+/\w{32}/", address)
        first = json.load(direct.open(f"{address}api/view?view=all"))["ids"][0]
        body = json.dumps({"changes": [{"photo": first, "tag": "dog", "verdict": "accepted"}]}).encode()
        direct.open(
            urllib.request.Request(f"{address}api/decisions", body, {"Content-Type": "application/json"})
        )
    assert read_decisions(photos / "a.png").accepted == ("dog",)
    assert [path.stat().st_mode & 0o777 for path in user_state.rglob("*") if path.is_file()] == [0o600]
    with running(photos):
        assert json.load(direct.open(f"{address}api/photos?ids={first}"))[0]["name"] == "a.png"


@pytest.mark.parametrize("guess", ["", "/wrong", "/secre"])
def test_every_route_needs_the_secret(review, guess):
    values = {"id": review.ids["a.png"], "size": "small", "filename": "review.js"}
    for rule in review.app.url_map.iter_rules():
        path = rule.build({name: values[name] for name in rule.arguments})[1]
        method = "POST" if "POST" in rule.methods else "GET"
        assert path.startswith("/secret/")
        assert review.client.open(guess + path.removeprefix("/secret"), method=method).status_code == 403


def test_a_second_click_while_going_back_forgets_nothing_more(review, stand_in, monkeypatch):
    review.decide("a.png", {"dog": "accepted"})
    review.learn()
    go_back, answers = stand_in.go_back, []

    def clicked_again():
        answers.append(review.app.test_client().post("/secret/api/go-back", json={}).status_code)
        go_back()

    monkeypatch.setattr(stand_in, "go_back", clicked_again)
    review.client.post("/secret/api/go-back", json={})
    review.until(lambda status: status["lesson"]["title"] == "Went back" and not status["waiting"])
    assert answers == [202]


def test_the_command_refuses_bad_arguments_at_once(refused, photos, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "one folder" in refused("review")
    assert "no such folder" in refused("review", "nowhere")
    assert "no photos" in refused("review", "empty")
    assert "no such file" in refused("review", photos, "--model=missing.keras")
    assert "typo" in refused("review", photos, "--backbone=typo")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another" in refused("review", photos, f"--port={taken.getsockname()[1]}")
