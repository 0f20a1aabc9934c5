"""A suggester without a model, and drawn photos for it: what it suggests follows from a photo's colour."""

import contextlib
import sys
import threading
from pathlib import Path

import numpy as np
from PIL import Image

from d2ia_tf.errors import InputError
from d2ia_tf.learning.report import TagAccount, ValidationReport
from d2ia_tf.photos.decoding import open_photo
from d2ia_tf.photos.sidecars import SidecarWriter
from d2ia_tf.review.library import Library
from d2ia_tf.review.server import serve

COLOURS = {
    "a.png": (230, 20, 20),
    "b.png": (150, 20, 20),
    "c.png": (20, 20, 230),
    "trip/d.png": (190, 20, 20),
}


def draw_photos(folder, colours=COLOURS):
    for name, colour in colours.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (48, 32), colour).save(folder / name)
    return folder


class StandIn:
    def __init__(self):
        self.tags = ["man", "woman", "dog", "sea", "seal"]
        self.taught, self.seen, self.people = [], [], []
        self.may_suggest = threading.Event()
        self.may_suggest.set()

    @property
    def can_go_back(self):
        return "learned" in self.tags

    def go_back(self):
        self.tags = self.tags[:5]

    def suggest(self, photos):
        self.may_suggest.wait(20)
        for photo in photos:
            self.seen.append(photo.name)
            try:
                colour = np.array(open_photo(photo, 8).getpixel((0, 0))) / 255
            except InputError as error:
                yield error
                continue
            red = {"dog": round(colour[0], 2), "man": 0.4}
            scores = red if colour[0] > colour[2] else {"sea": 0.9, "woman": 0.5}
            yield scores | dict.fromkeys(self.tags[5:], 0.3)

    def learn(self, examples, progress):
        self.taught = [example for example in examples if example.teaches]
        if not self.taught:
            raise InputError("nothing to learn from")
        self.tags = [*self.tags[:5], "learned"]
        rows = [TagAccount(tag, 1, None, None, "untested") for example in self.taught for tag in example.tags]
        return ValidationReport(len(self.taught), rows)

    def people_among(self, tags):
        return [tag for tag in tags if tag in self.people]

    def closest(self, photos, wanted):
        for photo in photos:
            with contextlib.suppress(InputError):
                colour = np.array(open_photo(photo, 8).getpixel((0, 0)))
                yield photo, colour[2 if "blue" in str(wanted) else 0] / np.linalg.norm(colour)


if __name__ == "__main__":
    serve(Library(Path(sys.argv[1]), SidecarWriter()), StandIn, 0, lambda address: print(address, flush=True))
