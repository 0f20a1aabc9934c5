import subprocess

import pytest
from PIL import Image

from d2ia_tf.errors import InputError
from d2ia_tf.photos.keywords import Keywords, read_keywords


def exiftool(path, *arguments):
    subprocess.run(["exiftool", "-q", "-m", "-overwrite_original", *arguments, path], check=True)


def photo_at(path):
    Image.new("RGB", (64, 64)).save(path)
    return path


@pytest.fixture
def photo(tmp_path):
    return photo_at(tmp_path / "a.jpg")


def test_a_photo_without_keywords(photo):
    assert read_keywords(photo) == Keywords((), ())


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
def test_embedded_xmp(tmp_path, suffix):
    photo = photo_at(tmp_path / f"a.{suffix}")
    exiftool(photo, "-xmp:Subject= Café ", "-xmp:Subject=Tiger", "-HierarchicalSubject=Animal|Cat|Tiger")
    expected = Keywords(("café", "tiger", "animal", "cat"), (("cat", "animal"), ("tiger", "cat")))
    assert read_keywords(photo) == expected


def test_xmp_inside_a_tiff_based_raw_file(tmp_path):
    photo = photo_at(tmp_path / "a.tif")
    exiftool(photo, "-xmp:Subject=sea")
    assert read_keywords(photo.rename(tmp_path / "a.dng")).tags == ("sea",)


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
@pytest.mark.parametrize("encoding", [[], ["-iptc:CodedCharacterSet=UTF8"]])
@pytest.mark.parametrize("tags", [("café",), ("café", "sky")])
def test_iptc_in_its_declared_encoding(tmp_path, suffix, encoding, tags):
    photo = photo_at(tmp_path / f"a.{suffix}")
    exiftool(photo, *encoding, *(f"-iptc:Keywords={tag}" for tag in tags))
    assert read_keywords(photo).tags == tags


def test_iptcs_shortened_copy_is_not_a_second_keyword(photo):
    long = "x" * 70
    exiftool(photo, f"-xmp:Subject={long}", f"-iptc:Keywords={long}", "-iptc:Keywords=sky")
    assert read_keywords(photo).tags == (long, "sky")


@pytest.mark.parametrize("name", ["a.jpg.xmp", "a.xmp", "a.XMP"])
def test_a_sidecar_adds_to_the_photos_own_keywords(photo, name):
    exiftool(photo, "-iptc:Keywords=sky")
    exiftool(photo.with_name(name), "-TagsList=Places/Maui", "-HierarchicalSubject=Music|AC/DC")
    keywords = read_keywords(photo)
    assert set(keywords.tags) == {"sky", "places", "maui", "music", "ac/dc"}
    assert set(keywords.edges) == {("maui", "places"), ("ac/dc", "music")}


def test_what_programs_wrote_is_left_out_even_once_embedded(photo):
    paths = ["d2ia|tiger", "d2ia|sky", "weather|sky", "darktable|format|jpg"]
    flat = ["d2ia", "tiger", "sky", "grass", "darktable", "format", "jpg"]
    arguments = [f"-{field}={tag}" for field in ("xmp:Subject", "iptc:Keywords") for tag in flat]
    exiftool(photo, *arguments, *(f"-HierarchicalSubject={path}" for path in paths))
    assert read_keywords(photo) == Keywords(("sky", "grass", "weather"), (("sky", "weather"),))


@pytest.mark.parametrize("name", ["a.jpg", "a.jpg.xmp"])
def test_a_damaged_file_is_named(photo, name):
    photo.with_name(name).write_text("<x:xmpmeta")
    with pytest.raises(InputError, match=f"{name}: "):
        read_keywords(photo)
