"""`d2ia learn` with the real backbone, on Flickr8k's photos under made-up keywords."""

import csv
import json
import re
import shutil
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from tests.plain_xmp import bag, packet

REGION = (
    '<r:Regions xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/" rdf:parseType="Resource">'
    '<r:RegionList><rdf:Bag><rdf:li r:Name="{}" r:Type="Face"/></rdf:Bag></r:RegionList></r:Regions>'
)


@pytest.fixture(scope="module")
def showing(shared, siglip2):
    """Gives the validation photos of which most captions match one pattern, and none another."""
    folder, captions = shared / "data" / "flickr8k", defaultdict(list)
    with (folder / "people.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["split"] != "test":
                captions[folder / "images" / row["image"]].append(row["caption"].lower())

    def find(wanted, unwanted, count):
        def matches(pattern, texts):
            return sum(bool(re.search(rf"\b({pattern})\b", text)) for text in texts)

        found = [
            p for p, texts in captions.items() if matches(wanted, texts) >= 3 and not matches(unwanted, texts)
        ]
        assert len(found) >= count
        return found[:count]

    return find


def add(photos, *keywords, more=""):
    Path("library").mkdir(exist_ok=True)
    for photo in photos:
        shutil.copy(photo, "library")
        sidecar = packet(bag("lr:hierarchicalSubject", keywords) + more)
        Path("library", f"{photo.name}.xmp").write_text(sidecar, "utf-8")


def scores(d2ia, photos, *flags):
    printed = d2ia("tag", *photos, *flags, "--format=jsonl", "--all-scores").out
    return [json.loads(line)["scores"] for line in printed.splitlines()]


def test_a_persons_name_is_never_learned_and_a_pets_is(d2ia, showing):
    women, black_dogs = showing("woman", "man|dog|people", 11), showing("black dog", "brown|white|dogs", 16)
    other_dogs = showing("brown dog", "black|dogs", 16)
    names = ["People|Anna", "Familie|Oma Grete", "花子", "Bunny"]
    add(women[:8], *names, "woman", more=REGION.format("Bunny"))
    add(black_dogs[:12], "Pets|Rex", "dog")
    add(other_dogs[:12], "dog")
    learned = d2ia("learn", "library", "--out=mine.keras")
    assert learned.status == 0 and all(name in learned.out.partition("people's names:")[2] for name in names)

    on_women, on_rex, on_others = (
        scores(d2ia, photos, "--model=mine.keras") for photos in (women[8:], black_dogs[12:], other_dogs[12:])
    )
    assert on_women[0]["woman"] > 0.5 and not set(names) & set(on_women[0])
    rex = [np.mean([each["Pets|Rex"] for each in found]) for found in (on_rex, on_others, on_women)]
    assert rex[0] > 0.4 and rex[0] > rex[1] + 0.1 and rex[2] < 0.15
    with zipfile.ZipFile("mine.keras") as model:
        assert not re.search(rb"Anna|Grete|Bunny", b"".join(map(model.read, model.namelist())))


def test_a_keyword_on_few_of_the_photos_that_show_it_scores_no_lower_than_its_word(d2ia, showing):
    dogs = showing("black dog", "brown|white|dogs", 8) + showing("brown dog", "black|dogs", 20)
    add(dogs[:24:8], "dog", "outing")
    add([photo for photo in dogs[:24] if photo not in dogs[:24:8]], "outing")
    add(showing("woman", "man|dog|people", 8), "woman")
    assert d2ia("learn", "library", "--out=mine.keras").status == 0
    learned, word = (
        sum(each["dog"] for each in scores(d2ia, dogs[24:], flag)) / 4
        for flag in ("--model=mine.keras", "--words=dog")
    )
    assert learned > word - 0.03 and word > 0.4


def test_parents_give_a_word_its_sense(d2ia, shared, siglip2):
    (bird,) = scores(d2ia, [shared / "data/animals/images/064.jpg"], "--words=Machines|Crane,Birds|Crane")
    assert bird["Birds|Crane"] > 0.5 and bird["Machines|Crane"] < 0.25
