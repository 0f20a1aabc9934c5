"""What `d2ia tag --xmp` writes when it is given no other option."""

import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from d2ia_tf.photos.decisions import read_decisions
from d2ia_tf.photos.keywords import read_keywords
from tests.plain_xmp import bag, packet


@pytest.fixture
def tag(d2ia, photo_tagger):
    photo_tagger.save("model.keras")

    def run(*arguments):
        printed = d2ia("tag", *arguments, "--model=model.keras", "--format=jsonl").out
        return list(map(json.loads, printed.splitlines()))

    return run


def test_only_likely_tags_are_written_unless_a_lowest_score_is_given(tag, photos):
    def written():
        return [set(read_decisions(photo).suggested) for photo in photos]

    records = tag(*photos, "--xmp", "--k=5")
    assert written() == [set(record["ensemble"]) for record in records] and any(written())
    assert min(score for record in records for score in record["scores"].values()) >= 0.5
    records = tag(*photos, "--xmp", "--k=5", "--min-score=0")
    assert written() == [set(record["ensemble"]) for record in records]
    assert min(score for record in records for score in record["scores"].values()) < 0.5


def test_a_persons_keywords_keep_their_shape(tag, photos, exiftool):
    flat = ["Frankfurt/Main", "black/white", "auto|BMW"]
    (sidecar := Path(f"{photos[0]}.xmp")).write_text(packet(bag("dc:subject", flat)))
    assert not tag(photos[0], "--untagged")
    tag(photos[0], "--xmp")
    assert set(read_keywords(photos[0]).assigned) == set(flat)
    (found,) = json.loads(subprocess.check_output([exiftool, "-json", sidecar]))
    assert sorted(name for name in found["HierarchicalSubject"] if not name.startswith("d2ia|")) == sorted(
        flat
    )
    assert found["Subject"][:3] == flat and not {"Main", "white"} & set(found["Subject"])


@pytest.mark.parametrize("existing", [False, True])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_a_sidecar_is_no_more_readable_than_its_photo(tag, photos, mode, existing):
    photos[0].chmod(mode)
    sidecar = Path(f"{photos[0]}.xmp")
    if existing:
        sidecar.write_text(packet(bag("dc:subject", ["home"])))
        sidecar.chmod(0o644)
    tag(photos[0], "--xmp", "--html=gallery.html")
    for made in (sidecar, Path("gallery.html")):
        assert not stat.S_IMODE(made.stat().st_mode) & ~mode & 0o044


def test_suggestions_reach_the_flat_list_only_when_asked(tag, photos):
    for flags, is_flat in (([], False), (["--xmp-flat"], True), ([], False)):
        tag(photos[0], "--xmp", "--min-score=0", *flags)
        flat = Path(f"{photos[0]}.xmp").read_text().partition("<dc:subject")[2].partition("</dc:subject")[0]
        assert ("<rdf:li>" in flat) == is_flat


def test_a_later_run_can_take_only_the_new_photos(tag, photos):
    tag(*photos[:4], "--xmp", "--min-score=1")
    (photos[0].parent / "Exports").mkdir()
    photos[5].rename(photos[0].parent / "Exports/5.png")
    assert [record["image"] for record in tag("photos", "--new", "--skip=exports")] == ["photos/4.png"]


def test_a_reader_that_stops_early_does_not_stop_the_writing(tag, photos):
    reader, pipe = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "d2ia_tf", "tag", "photos", "--model=model.keras", "--xmp"]
    tag("photos")  # which converts the model
    assert subprocess.run(command, stdout=pipe, check=False).returncode == 0
    os.close(pipe)
    assert len(list(Path("photos").glob("*.xmp"))) == len(photos)
