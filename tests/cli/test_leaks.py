"""What the commands write for passing on tells no more than it must."""

import stat
import zipfile
from pathlib import Path

import pytest

from tests.drawn_library import draw_library


def test_a_gallery_has_no_absolute_path_and_is_as_private_as_its_photos(d2ia, photo_tagger, photos, tmp_path):
    photo_tagger.save("model.keras")
    photos[0].chmod(0o600)
    for given in ([photos[0].parent], photos[:2]):
        assert d2ia("tag", *given, "--model=model.keras", "--html=gallery.html").status == 0
        page = Path("gallery.html").read_text("utf-8")
        assert "1.png" in page and tmp_path.name not in page
        assert stat.S_IMODE(Path("gallery.html").stat().st_mode) == 0o600


def test_no_file_of_a_reproduction_has_an_absolute_path(d2ia, tiny_siglip, tmp_path):
    draw_library(tmp_path / "photos")
    flags = [f"--images={tmp_path / 'photos'}", f"--backbone={tiny_siglip}", "--width=0"]
    assert d2ia("prepare", *flags, "--out=set.h5").status == 0
    flags = [f"--dataset={tmp_path / 'set.h5'}", f"--out={tmp_path / 'run'}", "--k=2", "--set=epochs=1"]
    assert d2ia("reproduce", *flags, "--methods=d2ia-plus").status == 0
    files = [path for path in Path("run").rglob("*") if path.is_file() and "tensorboard" not in path.parts]
    assert Path("run/results.json") in files
    assert not [path for path in files if str(tmp_path.parent).encode() in content_of(path)]


@pytest.mark.usefixtures("no_people")
def test_what_learn_excluded_or_left_out_is_in_neither_the_model_nor_its_export(d2ia, tiny_siglip, tmp_path):
    draw_library(tmp_path / "photos")
    learned = d2ia("learn", "photos", "--exclude=Fruit|Lime", f"--backbone={tiny_siglip}", "--out=mine.keras")
    assert "New York" in learned.out.partition("Left out")[2]
    assert d2ia("export", "--model=mine.keras", "--format=litert", "--out=mine.tflite").status == 0
    for content in map(content_of, ("mine.keras", "mine.tflite")):
        assert b"Fruit|Cherry" in content and b"Lime" not in content and b"New York" not in content


def content_of(path):
    if not zipfile.is_zipfile(path):
        return Path(path).read_bytes()
    with zipfile.ZipFile(path) as archive:
        return Path(path).read_bytes() + b"".join(map(archive.read, archive.namelist()))
