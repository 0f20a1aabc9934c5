import json
import subprocess

import pytest
from PIL import Image

from d2ia_tf.errors import InputError
from d2ia_tf.photos.keywords import Keywords, read_keywords
from d2ia_tf.photos.sidecars import SidecarWriter

EDITED = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="XMP Core 4.4.0-Exiv2">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <!-- a note -->
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
    xmlns:darktable="http://darktable.sf.net/" xmlns:dc="http://purl.org/dc/elements/1.1/"
    xmp:Rating="4" xmp:Label="two&#10;lines" dc:subject="Holiday">
   <darktable:history><rdf:Seq><rdf:li darktable:operation="exposure"/></rdf:Seq></darktable:history>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>"""


def exiftool(path, *arguments):
    return subprocess.run(["exiftool", "-q", *arguments, path], check=True, capture_output=True).stdout


def fields(path):
    return json.loads(exiftool(path, "-json", "-struct", "-xmp:all", "-warning"))[0]


@pytest.fixture
def photo(tmp_path):
    Image.new("RGB", (16, 16)).save(tmp_path / "1.jpg")
    return tmp_path / "1.jpg"


@pytest.mark.parametrize(("naming", "name"), [("digikam", "1.jpg.xmp"), ("lightroom", "1.xmp")])
def test_a_new_sidecar_holds_flat_and_hierarchical_keywords(photo, naming, name):
    before = photo.read_bytes()
    sidecar = SidecarWriter(naming).write(photo, ["tiger", "café"])
    assert sidecar == photo.with_name(name)
    assert fields(sidecar) == {
        "SourceFile": str(sidecar),
        "Subject": ["tiger", "café"],
        "HierarchicalSubject": ["d2ia|tiger", "d2ia|café"],
    }
    assert exiftool(sidecar, "-validate", "-s3").strip() == b"OK"
    assert photo.read_bytes() == before
    assert sorted(photo.parent.iterdir()) == [photo, sidecar]


def test_awkward_tags_stay_text(photo):
    exiftool(photo.with_name("1.jpg.xmp"), "-TagsList=mine")
    tags = ["=1+1", "<b>", "a|b", "c/d", "&amp;"]
    written = fields(SidecarWriter("digikam").write(photo, tags))
    assert written["Subject"] == tags
    assert written["HierarchicalSubject"] == ["d2ia|=1+1", "d2ia|<b>", "d2ia|a¦b", "d2ia|c/d", "d2ia|&amp;"]
    assert written["TagsList"] == ["mine", "d2ia/=1+1", "d2ia/<b>", "d2ia/a|b", "d2ia/c∕d", "d2ia/&amp;"]
    assert read_keywords(photo) == Keywords(("mine",), ())


def test_all_that_a_sidecar_holds_is_kept(photo):
    sidecar = photo.with_name("1.jpg.xmp")
    sidecar.write_text(EDITED, encoding="utf-8")
    sidecar.chmod(0o640)
    before = fields(sidecar)
    SidecarWriter("digikam").write(photo, ["sky"])
    added = {"Subject": ["Holiday", "sky"], "HierarchicalSubject": ["Holiday", "d2ia|sky"]}
    assert fields(sidecar) == before | added
    text = sidecar.read_text(encoding="utf-8")
    assert all(
        part in text for part in ("<!-- a note -->", "<?xpacket begin", "<?xpacket end", "two&#10;lines")
    )
    assert sidecar.stat().st_mode & 0o777 == 0o640


def test_a_second_run_replaces_our_tags_and_keeps_the_persons_own(photo):
    sidecar = photo.with_name("1.jpg.xmp")
    exiftool(sidecar, "-Subject=Tiger", "-Subject=Maui", "-HierarchicalSubject=Places|Maui")
    theirs = read_keywords(photo)
    writer = SidecarWriter("digikam")
    writer.write(photo, ["tiger", "maui", "grass"])
    assert read_keywords(photo) == theirs
    written = fields(writer.write(photo, ["sky"]))
    assert written["Subject"] == ["Tiger", "Maui", "sky"]
    assert written["HierarchicalSubject"] == ["Places|Maui", "Tiger", "d2ia|sky"]


def test_the_same_tags_again_leave_the_file_alone(photo):
    exiftool(photo, "-overwrite_original", "-xmp:Subject=mine", "-TagsList=a/b")
    writer = SidecarWriter("digikam")
    sidecar = writer.write(photo, ["sky", "mine", "sea"])
    before = sidecar.read_bytes(), sidecar.stat().st_ino
    writer.write(photo, ["sky", "mine", "sea"])
    assert (sidecar.read_bytes(), sidecar.stat().st_ino) == before


def test_a_new_sidecar_does_not_hide_the_photos_own_keywords(photo):
    exiftool(photo, "-overwrite_original", "-iptc:Keywords=Holiday", "-HierarchicalSubject=Places|Maui")
    written = fields(SidecarWriter("digikam").write(photo, ["sky"]))
    assert written["Subject"] == ["Holiday", "sky"]
    assert written["HierarchicalSubject"] == ["Places|Maui", "Holiday", "d2ia|sky"]


@pytest.mark.parametrize(
    "content", [EDITED[:400], "<html/>", "plain text", '<!DOCTYPE x [<!ENTITY a "b">]><x/>']
)
def test_a_damaged_sidecar_is_named_and_untouched(photo, content):
    sidecar = photo.with_name("1.jpg.xmp")
    sidecar.write_bytes(content.encode())
    with pytest.raises(InputError, match=r"1\.jpg\.xmp: "):
        SidecarWriter("digikam").write(photo, ["sky"])
    assert sidecar.read_bytes() == content.encode()


def test_a_tag_that_xml_cannot_hold_is_refused(photo):
    with pytest.raises(InputError, match="control character"):
        SidecarWriter("digikam").write(photo, ["a\x01b"])
    assert list(photo.parent.iterdir()) == [photo]


@pytest.mark.parametrize(
    "expected",
    [
        {"1.jpg": "1.jpg.xmp", "1.PNG": "1.PNG.xmp"},
        {"1.jpg": "1.jpg.xmp", "1.CR2": "1.xmp"},
        {"1.nef": "1.nef.xmp", "1.dng": "1.dng.xmp"},
        {"1.jpg": "1.jpg.xmp", "1.png": "1.png.xmp", "1.jpg.png": "1.jpg.png.xmp"},
    ],
)
def test_photos_with_one_stem_never_share_a_sidecar(tmp_path, expected):
    for name in expected:
        (tmp_path / name).touch()
    written = {name: SidecarWriter("lightroom").write(tmp_path / name, [name]) for name in expected}
    assert {name: sidecar.name for name, sidecar in written.items()} == expected
    assert all(f">{name}<" in sidecar.read_text() for name, sidecar in written.items())


def test_the_documented_route_into_a_jpeg(photo):
    exiftool(photo, "-overwrite_original", "-xmp:Subject=Holiday")
    SidecarWriter("digikam").write(photo, ["sky"])
    copy = ["-tagsFromFile", "%d%f.%e.xmp", "-XMP-dc:Subject", "-XMP-lr:HierarchicalSubject", "-ext", "jpg"]
    exiftool(photo.parent, *copy)
    assert fields(photo)["Subject"] == ["Holiday", "sky"]
    assert read_keywords(photo).tags == ("holiday",)
