import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from d2ia_tf.errors import InputError
from d2ia_tf.photos.decisions import Decisions, read_decisions
from d2ia_tf.photos.keywords import read_keywords
from d2ia_tf.photos.orientation import sidecar_orientation
from d2ia_tf.photos.sidecars import SidecarWriter
from tests.photos.managers import Manager
from tests.plain_xmp import keyworded_photo

ROOT = Path(__file__).parents[2]
EDITED = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="XMP Core 4.4.0-Exiv2">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <!-- a note -->
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:odd="http://example.org/odd"
    xmlns:darktable="http://darktable.sf.net/" xmlns:dc="http://purl.org/dc/elements/1.1/"
    xmp:Rating="4" xmp:Label="two&#10;lines" dc:subject="Holiday">
   <darktable:history><rdf:Seq><rdf:li darktable:operation="exposure"/></rdf:Seq></darktable:history>
   <odd:link rdf:resource="http://example.org/"/>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>"""
write = SidecarWriter().write


@pytest.mark.parametrize(("naming", "name"), [("digikam", "1.jpg.xmp"), ("lightroom", "1.xmp")])
def test_suggestions_stay_apart_with_their_whole_path(judge, photo, naming, name):
    sidecar = SidecarWriter(naming).write(photo, ["Places|USA|New York", "café"])
    assert sorted(photo.parent.iterdir()) == [photo, photo.with_name(name)] == [photo, sidecar]
    assert judge.read(sidecar) == {
        "HierarchicalSubject": ["d2ia|Places|USA|New York", "d2ia|café"],
    }
    assert judge.run("-validate", "-s3", sidecar).strip() == "OK"
    assert read_keywords(photo).tags == ()


def test_awkward_tags_stay_text(judge, photo, sidecar, awkward_names):
    judge.set(sidecar, "-TagsList=mine")
    tags = [*awkward_names, "and/or", "&amp;", 'type="Bag" x']
    written = judge.read(SidecarWriter(flat=True).write(photo, tags))
    assert written["Subject"] == ["mine", *tags]
    assert written["HierarchicalSubject"] == ["mine", *(f"d2ia|{tag}" for tag in tags)]
    assert "d2ia/and∕or" in written["TagsList"]
    assert (read_keywords(photo).tags, read_decisions(photo)) == (("mine",), Decisions(suggested=tuple(tags)))
    assert judge.read(write(photo, []))["Subject"] == ["mine"]


def test_all_that_a_sidecar_holds_is_kept(judge, photo, sidecar):
    sidecar.write_text(EDITED, encoding="utf-8")
    sidecar.chmod(0o640)
    before = judge.read(sidecar)
    write(photo, ["sky"])
    added = {"Subject": ["Holiday"], "HierarchicalSubject": ["Holiday", "d2ia|sky"]}
    assert judge.read(sidecar) == before | added
    parts = ["<!-- a note -->", "<?xpacket begin", "<?xpacket end", "two&#10;lines", '/odd"', "rdf:resource"]
    assert all(part in sidecar.read_text(encoding="utf-8") for part in parts)
    assert sidecar.stat().st_mode & 0o777 == 0o640


def test_a_second_run_replaces_our_tags_and_keeps_the_persons_own(judge, photo, sidecar):
    judge.set(sidecar, "-Subject=Tiger", "-Subject=Maui", "-HierarchicalSubject=Places|Maui")
    write(photo, ["tiger", "maui", "places", "grass"])
    assert read_decisions(photo).suggested == ("grass",)
    written = judge.read(write(photo, ["sky"]))
    assert written["Subject"] == ["Tiger", "Maui"]
    assert written["HierarchicalSubject"] == ["Places|Maui", "d2ia|sky"]


def test_the_same_tags_again_leave_the_file_alone(photo):
    sidecar = write(keyworded_photo(photo, "mine", "a|b"), ["sky", "mine", "sea"])
    before = sidecar.read_bytes(), sidecar.stat().st_ino
    write(photo, ["sky", "mine", "sea"])
    assert (sidecar.read_bytes(), sidecar.stat().st_ino) == before


def test_every_list_holds_the_keywords_that_only_digikams_had(judge, photo, sidecar):
    judge.set(photo, "-TagsList=Places/Maui")
    assert judge.read(write(photo, ["sky"])) == {
        "TagsList": ["Places/Maui", "d2ia/sky"],
        "HierarchicalSubject": ["Places|Maui", "d2ia|sky"],
        "Subject": ["Maui"],
    }
    assert re.search(r"<digiKam:TagsList>\s*<rdf:Seq>", sidecar.read_text())


def test_a_new_sidecar_starts_from_the_other_one_and_then_the_photo(judge, photo):
    judge.set(photo, "-xmp:Rating=1", "-xmp:Title=Dusk", "-TagsList=Horse", "-xmp:Subject=Horse")
    judge.set(photo.with_name("1.xmp"), "-Rating=5", "-Subject=Donkey")
    lists = {"Subject": ["Donkey"], "HierarchicalSubject": ["Donkey"], "TagsList": ["Donkey"]}
    assert judge.read(write(photo, [])) == {"Rating": 5, "Title": "Dusk", **lists}


def test_a_new_sidecar_does_not_turn_the_photo(judge, photo):
    judge.set(photo, "-exif:Orientation#=1", "-xmp:Orientation#=6")
    sidecar = write(photo, ["sky"])
    assert (judge.read(sidecar)["Orientation"], sidecar_orientation(photo)) == (6, None)
    judge.set(sidecar, "-Orientation#=3")
    assert sidecar_orientation(photo) == 3


def test_keywords_changed_in_the_photo_later_reach_the_sidecar(judge, photo):
    write(keyworded_photo(photo, "Horse", "Meadow"), ["sky"])
    keyworded_photo(photo, "Donkey", "Meadow")
    assert set(read_keywords(photo).tags) == {"Donkey", "Meadow"}
    assert judge.read(write(photo, ["sky"]))["Subject"] == ["Meadow", "Donkey"]
    keyworded_photo(photo)  # Stripped of its metadata, the photo deletes nothing.
    assert judge.read(write(photo, ["sky"]))["Subject"] == ["Meadow", "Donkey"]


def test_losing_a_layer_or_a_list_below_deletes_no_keyword(judge, photo):
    keyworded_photo(photo, "Places|Maui")
    judge.set(other := photo.with_name("1.xmp"), "-HierarchicalSubject=Places|Maui", "-Subject=Donkey")
    write(photo, [])
    other.unlink()
    write(photo, [])
    judge.set(photo, "-HierarchicalSubject=")
    assert {"Places|Maui", "Donkey"} <= set(judge.read(write(photo, []))["HierarchicalSubject"])


@pytest.mark.parametrize(
    "content", [EDITED[:400], "<html/>", "plain text", '<!DOCTYPE x [<!ENTITY a "b">]><x/>']
)
def test_a_damaged_sidecar_is_named_and_untouched(photo, sidecar, content):
    sidecar.write_bytes(content.encode())
    with pytest.raises(InputError, match=r"1\.jpg\.xmp: "):
        write(photo, ["sky"])
    assert sidecar.read_bytes() == content.encode()


def test_a_tag_that_xml_cannot_hold_is_refused(photo):
    with pytest.raises(InputError, match="control character"):
        write(photo, ["a\x01b"])
    assert list(photo.parent.iterdir()) == [photo]


def test_a_full_disk_leaves_the_old_sidecar_whole(photo, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    before = (sidecar := write(photo, ["sky"])).read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match="No space left"):
        write(photo, ["sea"])
    assert (sidecar.read_bytes(), sorted(photo.parent.iterdir())) == (before, [photo, sidecar])


@pytest.mark.parametrize(
    "expected",
    [
        {"1.jpg": "1.jpg.xmp", "1.PNG": "1.PNG.xmp"},
        {"1.CR2": "1.xmp", "1.jpg": "1.jpg.xmp"},
        {"1.nef": "1.nef.xmp", "1.dng": "1.dng.xmp"},
        {"1.jpg": "1.jpg.xmp", "1.png": "1.png.xmp", "1.jpg.png": "1.jpg.png.xmp"},
    ],
)
def test_photos_with_one_stem_never_share_a_sidecar(tmp_path, expected):
    for name in expected:
        (tmp_path / name).touch()
    written = {name: SidecarWriter("lightroom").write(tmp_path / name, [name]).name for name in expected}
    assert written == expected
    suggested = {read_decisions(tmp_path / name).suggested for name in expected}
    assert len(suggested) == (1 if "1.CR2" in expected else len(expected))  # a raw and its JPEG are one photo


@pytest.fixture
def stored(tmp_path):
    return lambda name: shutil.copytree(ROOT / "tests/fixtures" / name, tmp_path / name)


def test_a_sidecar_of_release_1_0_is_ours_and_gets_back_what_it_hid(judge, stored):
    photo = stored("sidecars-1.0") / "a.jpg"
    assert set(read_keywords(photo).assigned) == {"Holiday", "Places|Maui"}
    assert {"tiger", "grass", "c/d"} < set(read_decisions(photo).suggested)
    assert judge.read(write(photo, ["sky"])) == {
        "Subject": ["Holiday", "Maui"],
        "TagsList": ["Places/Maui", "Holiday", "d2ia/sky"],
        "HierarchicalSubject": ["Holiday", "Places|Maui", "d2ia|sky"],
        "Rating": 4,
        "Description": "Dusk",
    }


def test_a_sidecar_of_release_1_0_with_only_our_tags_does_not_hide_the_photos(judge, stored):
    photo = stored("sidecars-1.0") / "b.jpg"
    assert read_keywords(photo).tags == ("Lighthouse",)
    lists = {"Subject": ["sky", "Lighthouse"], "HierarchicalSubject": ["Lighthouse", "sky"]}
    written = judge.read(SidecarWriter().decide(photo, accept=["sky"]))
    assert {name: sorted(written[name]) for name in lists} == {name: sorted(lists[name]) for name in lists}


def test_a_stored_sidecar_keeps_its_decisions(stored):
    photo = stored("format-2/sidecars") / "a.jpg"
    assert read_keywords(photo).assigned == ("Places|Maui", "Pets|Cat")
    assert read_decisions(photo) == Decisions(("Pets|Cat",), ("fur",), ("whiskers",))


def test_a_sidecar_of_format_3_keeps_its_decisions_and_follows_a_later_edit(stored):
    photo = stored("format-3/sidecars") / "a.jpg"
    assert read_keywords(photo).assigned == ("Places|Maui", "Pets|Cat")
    assert read_decisions(photo) == Decisions(("Pets|Cat",), ("fur",), ("sofa", "whiskers"))
    Manager("darktable", {"Pets|Cat", "d2ia|sofa"}).save(photo.with_suffix(".jpg.xmp"))
    assert read_keywords(photo).assigned == ("Pets|Cat",)
    assert set(read_decisions(photo).rejected) == {"fur", "whiskers"}


def embed_as_documented(exiftool, folder):
    text = (ROOT / "docs/managers.md").read_text("utf-8").replace("\\\n", " ")
    (line,) = re.findall(r"^exiftool -r .*", text, re.MULTILINE)
    arguments = [folder if word == "DIR" else word for word in shlex.split(line)[1:]]
    subprocess.run([exiftool, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize("in_sidecar", ["-Rating=4", "-Subject=Lighthouse"])
def test_the_documented_route_into_a_jpeg_only_adds(exiftool, judge, photo, sidecar, in_sidecar):
    keyworded_photo(photo, "Trips|Harbour Walk", "Lighthouse")
    judge.set(sidecar, in_sidecar)
    write(photo, ["sky"])
    embed_as_documented(exiftool, photo.parent)
    assert {name: sorted(items) for name, items in judge.read(photo).items()} == {
        "Subject": ["Harbour Walk", "Lighthouse", "Trips"],
        "HierarchicalSubject": ["Lighthouse", "Trips|Harbour Walk", "d2ia|sky"],
    }
    assert "sky" not in read_keywords(photo).tags


def test_a_suggestion_deleted_inside_the_jpeg_never_returns(exiftool, judge, photo):
    write(keyworded_photo(photo, "Lighthouse"), ["sky", "sea"])
    embed_as_documented(exiftool, photo.parent)
    judge.set(photo, "-xmp:Subject-=sea", "-HierarchicalSubject-=d2ia|sea")
    assert judge.read(write(photo, ["sky", "sea"]))["HierarchicalSubject"] == ["Lighthouse", "d2ia|sky"]
    assert read_decisions(photo).rejected == ("sea",)
