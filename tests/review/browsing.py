"""What the browser tests share."""

import threading

from playwright.sync_api import expect
from werkzeug.serving import make_server

from d2ia_tf.photos.decisions import read_decisions

expect.set_options(timeout=30_000)


class Server:
    """It can be stopped, and started again on the same port."""

    def __init__(self, app):
        self.app, self.port = app, 0
        self.start()
        self.address = f"http://127.0.0.1:{self.port}/secret/"

    def start(self):
        self._server = make_server("127.0.0.1", self.port, self._answer, threaded=True)
        self.port = self._server.port
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.05,))
        self._thread.start()

    def stop(self):
        self._server.shutdown()
        self._thread.join()

    def delay(self, path):
        """Tests replace this, to make replies slow."""

    def _answer(self, environ, start_response):
        self.delay(environ["PATH_INFO"])
        return self.app(environ, start_response)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page, photo):
    expect(page.locator("#saved")).not_to_contain_text("Saving")
    expect(page.locator("#saved")).not_to_contain_text("not saved yet")
    decisions = read_decisions(photo)
    return set(decisions.accepted), set(decisions.rejected)
