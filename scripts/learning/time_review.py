"""Times the review page's requests, as in docs/review.md.

python -m scripts.learning.time_review large        50,000 synthetic photos, with made-up suggestions
python -m scripts.learning.time_review learn DIR    learning with `everyday` on a copy of 1,000 photos of DIR
"""

import io
import itertools
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from d2ia_tf.learning.examples import Example
from d2ia_tf.learning.report import ValidationReport
from d2ia_tf.photos.finding import find_photos
from d2ia_tf.photos.sidecars import SidecarWriter
from d2ia_tf.review.library import Library
from d2ia_tf.review.server import serve, serve_review
from scripts.learning.client import Client

LARGE, LEARNED, REVIEWED, PAGE = 50_000, 1000, 100, 60


class MadeUp:
    """Six of 1,500 tags for each photo, the first ones most often."""

    tags = tuple(f"tag {number}" for number in range(1500))
    can_go_back = False
    _random = np.random.default_rng(0)

    def suggest(self, photos: Sequence[Path]) -> Iterator[dict[str, float]]:
        for draws in self._random.random((len(photos), 6, 2)):
            scores = {self.tags[int(1500 * place**3)]: float(score) for place, score in draws}
            yield scores

    def learn(self, examples: Sequence[Example], progress: Callable[[int, int], None]) -> ValidationReport:
        return ValidationReport(0, [])

    def closest(self, photos: Sequence[Path], wanted: str | Path) -> Iterator[tuple[Path, float]]:
        return iter(())

    def people_among(self, tags: Sequence[str]) -> list[str]:
        return []

    def go_back(self) -> None:
        pass


def timed(name: str, work: Callable[[], Any]) -> Any:
    started, used = time.perf_counter(), time.process_time()
    result = work()
    print(
        f"{name}: {time.perf_counter() - started:.3f} s, {time.process_time() - used:.3f} core-s", flush=True
    )
    return result


def time_requests(client: Client, first: int) -> None:
    ids = timed("  the photos to check", lambda: client.get("view", view="open"))["ids"][first:][:PAGE]
    timed("  a page of them", lambda: client.get("photos", ids=",".join(ids)))
    change = {"photo": ids[0], "tag": "tag 1", "verdict": "accepted"}
    timed("  a decision", lambda: client.post("decisions", changes=[change]))
    timed("  completion", lambda: client.get("completions", text="tag 1"))
    for view in ("tag", "search"):
        timed(f"  the view {view}", partial(client.get, "view", view=view, text="tag 0"))


def large(folder: Path) -> None:
    Image.new("RGB", (48, 32)).save(photo := io.BytesIO(), "JPEG")
    for number in range(LARGE):
        (folder / str(number // 500)).mkdir(exist_ok=True)
        (folder / f"{number // 500}/{number}.jpg").write_bytes(photo.getvalue())
    client = timed(
        "opening", lambda: Client(lambda ready: serve(Library(folder, SidecarWriter()), MadeUp, 0, ready))
    )
    time_requests(client, 30_000)
    timed("reading all keywords, which learning waits for", client.learn)
    time_requests(client, 40_000)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def learning(folder: Path, source: str) -> None:
    for number, photo in enumerate(itertools.islice(find_photos([source]), LEARNED)):
        shutil.copyfile(photo, folder / f"{number}{photo.suffix}")
    client = Client(lambda on_ready: serve_review(folder, port=0, on_ready=on_ready))
    timed("loading, and the first suggestions", client.wait)
    for photo in client.get("photos", ids=",".join(client.get("view", view="open")["ids"][:REVIEWED])):
        changes = [
            {"photo": photo["id"], "tag": chip["tag"], "verdict": "accepted" if place < 3 else "rejected"}
            for place, chip in enumerate(photo["tags"])
        ]
        client.post("decisions", changes=changes)
    print(timed("learning, and new suggestions for all", client.learn)["summary"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        match sys.argv[1:]:
            case ["large"]:
                large(Path(scratch))
            case ["learn", source]:
                learning(Path(scratch), source)
            case _:
                sys.exit(__doc__)
