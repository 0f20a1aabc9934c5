import os

import pytest
from PIL import Image, PngImagePlugin

from d2ia_tf.errors import InputError
from d2ia_tf.photos.keywords import Keywords, read_keywords
from tests.plain_xmp import bag, keyworded_photo, packet


def keywords(photo):
    return set(read_keywords(photo).assigned)


def blank(path):
    Image.new("RGB", (64, 64)).save(path)
    return path


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif", "gif", "bmp"])
def test_a_photo_without_keywords(tmp_path, suffix):
    assert read_keywords(blank(tmp_path / f"a.{suffix}")).tags == ()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
def test_embedded_xmp(judge, tmp_path, suffix):
    photo = blank(tmp_path / f"a.{suffix}")
    judge.set(photo, "-xmp:Subject= Café ", "-xmp:Subject=Tiger", "-HierarchicalSubject=Animal|Cat|Tiger")
    found = read_keywords(photo)
    assert found.tags == ("Animal", "Animal|Cat", "Animal|Cat|Tiger", "Café")
    assert found.edges == (("Animal|Cat", "Animal"), ("Animal|Cat|Tiger", "Animal|Cat"))


def test_xmp_inside_a_tiff_based_raw_file(judge, tmp_path):
    judge.set(photo := blank(tmp_path / "a.tif"), "-xmp:Subject=sea")
    assert keywords(photo.rename(tmp_path / "a.dng")) == {"sea"}


@pytest.mark.parametrize("name", ["café.jpg", "-", os.fsdecode(b"caf\xe9.jpg")])
def test_any_file_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    keyworded_photo(tmp_path / "a.jpg", "sea").rename(name)
    assert keywords(name) == {"sea"}


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png"])
@pytest.mark.parametrize(
    ("options", "tags"),
    [
        ([], {"café", "5 €"}),
        (["-iptc:CodedCharacterSet=UTF8"], {"café", "Kočka"}),
        (["-charset", "iptc=UTF8"], {"Brücke", "Kočka", "river"}),
    ],
    ids=["windows", "declared", "undeclared"],
)
def test_iptc_in_any_encoding(judge, tmp_path, suffix, options, tags):
    judge.set(photo := blank(tmp_path / f"a.{suffix}"), *options, *(f"-iptc:Keywords={tag}" for tag in tags))
    assert keywords(photo) == tags


def test_iptcs_shortened_copy_is_not_a_second_keyword(judge, photo):
    long = "x" * 70
    judge.set(photo, f"-xmp:Subject={long}", f"-iptc:Keywords={long[:64]}", "-iptc:Keywords=sky")
    assert keywords(photo) == {long, "sky"}


ACDSEE = (
    '<Categories><Category Assigned="0">Animals<Category Assigned="1">Cat</Category></Category></Categories>'
)


@pytest.mark.parametrize(
    "assignment",
    [
        "-xmp:Subject=Animals|Cat",
        "-iptc:Keywords=Animals|Cat",
        "-LastKeywordXMP=Animals/Cat",
        "-TagsList=Animals/Cat",
        "-xmp:CatalogSets=Animals|Cat",
        f"-XMP-acdsee:Categories={ACDSEE}",
    ],
)
def test_a_path_as_each_program_writes_it(judge, photo, assignment):
    judge.set(photo, assignment)
    assert read_keywords(photo).edges == (("Animals|Cat", "Animals"),)


def test_a_slash_in_a_name_makes_no_path(judge, photo):
    names = ["AC/DC", "Frankfurt/Main", "f/2.8", "2024/05", "this / that", "https://example.org/a"]
    paths = [
        "-HierarchicalSubject=Style|Black/White",
        "-TagsList=Style/Black/White",
        "-xmp:Subject=Black/White",
    ]
    judge.set(photo, *(f"-xmp:Subject={name}" for name in names), *paths)
    assert keywords(photo) == {*names, "Style|Black/White"}


@pytest.mark.parametrize("name", ["1.jpg.xmp", "1.xmp", "1.XMP"])
def test_a_keyword_corrected_in_the_sidecar_does_not_come_back(judge, photo, name):
    judge.set(photo, "-xmp:Subject=Meadow", "-xmp:Subject=Horse", "-iptc:Keywords=Horse")
    judge.set(photo.with_name(name), "-Subject=Meadow", "-Subject=Donkey")
    assert keywords(photo) == {"Meadow", "Donkey"}


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ("<tiff:Orientation>1</tiff:Orientation>", {"Horse"}),
        (bag("lr:hierarchicalSubject", ["st|blanket"]), {"Horse"}),
        (bag("dc:subject", []), set()),
    ],
)
def test_a_sidecar_overrules_only_if_it_speaks_of_the_persons_keywords(photo, sidecar, properties, expected):
    keyworded_photo(photo, "Horse")
    sidecar.write_text(packet(properties))
    assert keywords(photo) == expected


def test_two_sidecars_both_count_and_a_raw_files_does_not_overrule_its_jpeg(photo, sidecar):
    keyworded_photo(photo, "Horse")
    photo.with_name("1.xmp").write_text(packet(bag("dc:subject", ["Meadow"])), "utf-16")
    sidecar.write_text(packet(bag("dc:subject", ["Fence"])))
    assert keywords(photo) == {"Meadow", "Fence"}
    photo.with_name("1.nef").touch()
    assert keywords(photo) == {"Meadow", "Fence", "Horse"}


def test_what_programs_wrote_is_left_out(judge, photo):
    theirs = ["weather|sky", "grass", "auto|BMW", "St|Paul"]
    keyworded_photo(photo, "d2ia|tiger", "d2ia|sky", "darktable|format|jpg", "st|rug", "auto|bus", *theirs)
    assert keywords(photo) == {*theirs, "auto|bus"}
    judge.set(photo, "-TagsList=auto/bus")  # where digiKam puts its guesses
    assert keywords(photo) == set(theirs)


def test_a_keyword_in_the_second_part_of_a_jpegs_xmp(judge, photo):
    many = [f"keyword {number:040}" for number in range(2500)]
    judge.set(photo, *(f"-xmp:Subject={keyword}" for keyword in many))
    assert photo.read_bytes().count(b"/xmp/extension/") > 1
    assert keywords(photo) == set(many)


def test_a_png_with_megabytes_of_xmp(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    xmp = packet(bag("dc:subject", ["Meadow"]) + bag("dc:relation", ["x" * 1000] * 2000))
    chunks.add_itxt("XML:com.adobe.xmp", xmp, zip=True)
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png", pnginfo=chunks)
    assert keywords(tmp_path / "a.png") == {"Meadow"}


def test_damaged_xmp_inside_a_photo_is_named(photo, caplog):
    Image.new("RGB", (8, 8)).save(photo, xmp=b"<x:xmpmeta")
    assert not keywords(photo) and "1.jpg: cannot be read as XMP" in caplog.text


@pytest.mark.parametrize("name", ["1.jpg", "1.jpg.xmp"])
def test_a_damaged_file_is_named(photo, name):
    photo.with_name(name).write_text("<x:xmpmeta")
    with pytest.raises(InputError, match=f"{name}: "):
        read_keywords(photo)


@pytest.mark.parametrize("name", ["1.jpg", "1.jpg.xmp"])
@pytest.mark.parametrize(
    "assignments",
    [
        ["-XMP-mwg-rs:RegionInfo={RegionList=[{Name=Zoë,Type=Face},{Name=Rex,Type=Pet},{Type=Face}]}"],
        ["-XMP-MP:RegionInfoMP={Regions=[{PersonDisplayName=Zoë}]}"],
        ["-PersonInImage=Zoë", "-PersonInImage=zoë "],
        ["-PersonInImageWDetails={PersonName=Zoë,PersonDescription=tall}"],
        ["-XMP-mediapro:People=Zoë"],
    ],
)
def test_the_people_that_a_photo_names(judge, photo, name, assignments):
    judge.set(photo.with_name(name), "-xmp:Subject=Beach", *assignments)
    assert read_keywords(photo) == Keywords(assigned=("Beach",), people=("Zoë",))


def test_face_regions_written_as_attributes(photo, sidecar):
    regions = (
        '<rdf:li><rdf:Description r:Name="Zoë" r:Type="Face"/></rdf:li><rdf:li r:Name="Rex" r:Type="Pet"/>'
    )
    start = '<r:Regions xmlns:r="http://ns.acdsee.com/regions/" rdf:parseType="Resource"><r:RegionList>'
    sidecar.write_text(packet(f"{start}<rdf:Bag>{regions}</rdf:Bag></r:RegionList></r:Regions>"), "utf-8")
    assert read_keywords(photo).people == ("Zoë",)
