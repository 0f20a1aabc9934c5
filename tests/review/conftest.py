import time
from contextlib import ExitStack

import pytest

from d2ia_tf.photos.sidecars import SidecarWriter
from d2ia_tf.review.app import create_app
from d2ia_tf.review.library import Library
from d2ia_tf.review.worker import Worker
from tests.review.browsing import Server
from tests.review.stand_in import StandIn, draw_photos


class Review:
    """The page's requests, with photos by their names."""

    def __init__(self, library, worker):
        self.app = create_app(library, worker, "secret")
        self.client = self.app.test_client()
        ids = self.get("view", view="all")["ids"]
        self.ids = {library.describe(library.photo(id))["name"]: id for id in ids}

    def get(self, name, **query):
        response = self.client.get(f"/secret/api/{name}", query_string=query)
        assert response.status_code == 200, response.text
        return response.json

    def until(self, condition=lambda status: not status["waiting"]):
        deadline = time.monotonic() + 120
        while not condition(status := self.get("status")):
            assert time.monotonic() < deadline, status
            time.sleep(0.02)
        return status

    def view(self, view, text=""):
        names = {id: name for name, id in self.ids.items()}
        return [names[id] for id in self.get("view", view=view, text=text)["ids"]]

    def photo(self, name):
        return self.get("photos", ids=self.ids[name])[0]

    def tags(self, name, verdict="open"):
        return [chip["tag"] for chip in self.photo(name)["tags"] if chip["verdict"] == verdict]

    def decide(self, name, verdicts):
        changes = [{"photo": self.ids[name], "tag": tag, "verdict": to} for tag, to in verdicts.items()]
        return self.client.post("/secret/api/decisions", json={"changes": changes}).json

    def learn(self):
        before = self.get("status")["lesson"]
        assert self.client.post("/secret/api/learn", json={}).status_code == 202
        return self.until(lambda status: status["lesson"] != before and not status["waiting"])["lesson"]


@pytest.fixture(autouse=True)
def user_state(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(folder := tmp_path_factory.mktemp("state")))
    return folder


@pytest.fixture
def photos(tmp_path):
    return draw_photos(tmp_path / "photos")


@pytest.fixture
def stand_in():
    return StandIn()


@pytest.fixture
def start(stand_in):
    with ExitStack() as stack:

        def start(folder, load=lambda: stand_in, wait=True):
            library = Library(folder, SidecarWriter())
            review = Review(library, stack.enter_context(Worker(library, load)))
            if wait:
                review.until()
            return review

        yield start
        stand_in.may_suggest.set()


@pytest.fixture
def visit(chromium):
    """Fails the test if the page has a script error, or asks any other server for anything."""
    faults, servers = [], {}
    with ExitStack() as stack:

        def visit(review, view=""):
            if review not in servers:
                servers[review] = review.server = Server(review.app)
                stack.callback(review.server.stop)
            address, page = review.server.address, stack.enter_context(chromium.new_context()).new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
            page.goto(address + view)
            page.locator(".current").wait_for()
            return page

        yield visit
    assert not [fault for fault in faults if "net::ERR_" not in str(fault)]  # as a stopped server causes


@pytest.fixture
def review(start, photos):
    return start(photos)
