"""Against a server on loopback only."""

import errno
import http.server
import io
import threading
from types import SimpleNamespace

import pytest

from d2ia_tf.data.authors import download

CONTENT = b"hello\n"
BLOB_ID = "ce013625030ba8dba906f756967f9e9ca394464a"  # from git hash-object
FILE = download.PinnedFile("a/b", "c0ffee", "code/data.zip", BLOB_ID)


@pytest.fixture
def site(monkeypatch, tmp_path):
    site = SimpleNamespace(body=CONTENT, status=200, asked=[], cached=tmp_path / "cache/dia/data.zip")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            self.send_response(site.status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(site.body)

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    site.stop = lambda: (server.shutdown(), server.server_close())
    site.cached.parent.mkdir(parents=True)
    monkeypatch.setenv("D2IA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(download, "_RETRIES", 0)
    monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setitem(download.STRUCTURES, "espgame", FILE)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield site
    site.stop()


def test_a_file_is_downloaded_once_and_again_if_it_changes(site):
    assert download.fetch(FILE) == download.fetch(FILE) == site.cached
    assert site.asked == ["/a/b/c0ffee/code/data.zip"]
    site.cached.write_bytes(b"rotten")
    assert download.fetch(FILE).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda site: vars(site).update(body=b"jello\n"), "arrived damaged or changed"),
        (lambda site: vars(site).update(body=b"he"), "cannot download"),
        (lambda site: vars(site).update(status=404), "(HTTP 404)"),
        (lambda site: site.stop(), "check the network"),
    ],
    ids=["changed", "cut short", "missing", "no network"],
)
def test_a_failed_download_leaves_nothing(site, d2ia, fault, message):
    fault(site)
    result = d2ia("reproduce", "--dataset=espgame", "--out=out")
    assert result.status == 2 and message in result.err and not any(site.cached.parent.iterdir())


def test_a_full_disk_is_not_blamed_on_the_network(site, d2ia, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("pooch.downloaders.open", lambda *_: Full(), raising=False)
    message = d2ia("reproduce", "--dataset=espgame", "--out=out").err.splitlines()[-1]
    assert f"{site.cached}: cannot be written (No space left on device); D2IA_CACHE" in message


@pytest.mark.parametrize("name", ["espgame", "iaprtc12"])
def test_the_blob_ids_are_those_of_the_released_files(shared, name):
    blob = download.STRUCTURES[name]
    assert download.git_blob_id(shared / "data/dia/2017-07" / blob.path) == blob.blob_id
