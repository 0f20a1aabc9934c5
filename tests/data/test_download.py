"""Against a server on loopback only."""

import http.server
import threading
from types import SimpleNamespace

import pytest

from d2ia_tf.data.authors import download

CONTENT = b"hello\n"
BLOB = download.Blob(
    "c0ffee", "code/data.zip", "ce013625030ba8dba906f756967f9e9ca394464a"
)  # git hash-object's


@pytest.fixture
def site(monkeypatch, tmp_path):
    site = SimpleNamespace(body=CONTENT, status=200, asked=[], cached=tmp_path / "cache/d2ia-tf/dia/data.zip")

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
    monkeypatch.setattr(download.platformdirs, "user_cache_path", lambda name: tmp_path / "cache" / name)
    monkeypatch.setattr(download, "REPOSITORY", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setitem(download.BLOBS, "espgame", (BLOB,))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield site
    site.stop()


def test_a_file_is_downloaded_once_and_again_if_it_changes(site):
    assert download.fetch_assets("espgame") == download.fetch_assets("espgame") == [site.cached]
    assert site.asked == ["/c0ffee/code/data.zip"]
    site.cached.write_bytes(b"rotten")
    assert download.fetch_assets("espgame")[0].read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda site: vars(site).update(body=b"jello\n"), "arrived damaged or changed"),
        (lambda site: vars(site).update(body=b"he"), "arrived damaged or changed"),
        (lambda site: vars(site).update(status=404), "cannot download"),
        (lambda site: site.stop(), "check the network"),
    ],
    ids=["changed", "cut short", "missing", "no network"],
)
def test_a_failed_download_leaves_nothing(site, refused, fault, message):
    fault(site)
    assert message in refused("reproduce", "--dataset=espgame", "--out=out")


@pytest.mark.parametrize("name", ["espgame", "iaprtc12"])
def test_the_blob_ids_are_those_of_the_released_files(shared, name):
    blob = download.BLOBS[name][0]
    assert download.git_blob_id(shared / "data/dia/2017-07" / blob.path) == blob.blob_id
