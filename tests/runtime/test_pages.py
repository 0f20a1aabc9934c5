import base64
import io

from PIL import ExifTags, Image

from d2ia_tf.runtime.printing.pages import embedded_photo, thumbnail, whole_page


def test_an_embedded_photo_is_small_upright_and_without_metadata(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "private"
    Image.new("RGB", (900, 600)).save(tmp_path / "a.jpg", exif=exif, comment="private")
    encoded = base64.b64decode(
        embedded_photo(tmp_path / "a.jpg", 300).removeprefix("data:image/jpeg;base64,")
    )
    assert Image.open(io.BytesIO(encoded)).size == (200, 300)
    assert b"private" not in encoded


def test_a_missing_or_damaged_photo_has_no_thumbnail(tmp_path):
    (tmp_path / "damaged.jpg").write_text("not a photo")
    assert [thumbnail(path) for path in (None, tmp_path / "gone.jpg", tmp_path / "damaged.jpg")] == [None] * 3


def test_a_name_that_is_not_unicode_does_not_cost_the_page(tmp_path):
    with whole_page(tmp_path / "page.html") as page:
        page.write("caf\udce9.jpg")
    assert (tmp_path / "page.html").read_text() == "caf?.jpg"
