import io
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, TiffImagePlugin, TiffTags

from d2ia_tf.errors import InputError
from d2ia_tf.photos.decoding import find_photos, open_photo

PHOTO = Path(__file__).parents[2] / "docs/images/pavilion.jpg"
# How a camera stores the upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.fixture(scope="module")
def upright():
    return Image.open(PHOTO).resize((96, 64))


def difference(image, expected):
    assert (image.mode, image.size) == ("RGB", expected.size)
    return np.abs(np.asarray(image, float) - np.asarray(expected.convert("RGB"), float)).mean()


def test_finds_photos_in_name_order_without_hidden_or_other_files(tmp_path):
    wanted = ["a/2.JPG", "a/deep/1.heic", "b.png", "c.NEF"]
    for name in [*wanted, "._b.png", ".trash/x.jpg", "a/@eaDir/t.jpg", "b.png.xmp", "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert list(find_photos([tmp_path])) == [tmp_path / name for name in wanted]
    assert list(find_photos([str(tmp_path / "notes.txt")])) == [tmp_path / "notes.txt"]


def test_a_locked_folder_is_named_and_the_rest_are_found(tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):
        if folder.name == "locked":
            raise PermissionError
        return real(folder)

    (tmp_path / "locked").mkdir()
    (tmp_path / "z.jpg").touch()
    monkeypatch.setattr(os, "scandir", scandir)
    assert list(find_photos([tmp_path])) == [tmp_path / "locked", tmp_path / "z.jpg"]
    with pytest.raises(InputError, match="locked: "):
        open_photo(tmp_path / "locked", 32)


def test_a_missing_path_is_refused_before_any_photo_is_yielded(tmp_path):
    with pytest.raises(InputError, match="gone: no such file"):
        find_photos([PHOTO, tmp_path / "gone"])


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic", "avif"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation_is_applied_once(tmp_path, upright, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path = tmp_path / f"photo.{suffix}"
    options = {} if suffix == "tif" else {"quality": 90}
    Image.fromarray(STORED[orientation](np.asarray(upright))).save(path, exif=exif.tobytes(), **options)
    assert difference(open_photo(path, 64), upright) < 6


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        *[("L", "a.JPEG"), ("1", "a.tif"), ("P", "a.png"), ("P", "a.gif"), ("RGB", "a.bmp")],
        *[("CMYK", "a.jpg"), ("CMYK", "a.tif"), ("LAB", "a.tif")],
    ],
)
def test_pixel_modes(tmp_path, upright, mode, name):
    stored = upright.convert(mode)
    stored.save(tmp_path / name)
    assert difference(open_photo(tmp_path / name, 64), stored) < 6


@pytest.mark.parametrize(
    ("dtype", "white", "name"),
    [
        ("<u2", 65535, "a.png"),
        ("<u2", 65535, "a.tif"),
        (">u2", 65535, "a.tif"),
        ("i4", 65535, "a.tif"),
        ("f4", 1, "a.tif"),
        ("f4", 255, "a.tif"),
    ],
)
def test_deep_grey_is_scaled_not_clipped(tmp_path, upright, dtype, white, name):
    grey = upright.convert("L").resize((64, 600))
    Image.fromarray((np.asarray(grey) / 255 * white).astype(dtype)).save(tmp_path / name)
    assert difference(open_photo(tmp_path / name, 64), grey) < 0.1


@pytest.mark.parametrize(
    ("mode", "name"), [("RGBA", "a.png"), ("LA", "a.png"), ("RGBA", "a.webp"), ("P", "a.png")]
)
def test_transparency_is_laid_over_white(tmp_path, mode, name):
    Image.new(mode, (40, 40)).save(tmp_path / name, **({"transparency": 0} if mode == "P" else {}))
    assert difference(open_photo(tmp_path / name, 10), Image.new("RGB", (10, 10), "white")) == 0


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_is_blue = srgb.replace(b"rXYZ", b"swap").replace(b"bXYZ", b"rXYZ").replace(b"swap", b"bXYZ")
    for profile, shown in [(red_is_blue, "blue"), (b"not a profile", "red")]:
        Image.new("RGB", (8, 8), "red").save(tmp_path / "a.png", icc_profile=profile)
        assert difference(open_photo(tmp_path / "a.png", 8), Image.new("RGB", (8, 8), shown)) < 1


def test_damaged_exif_does_not_cost_the_photo(tmp_path, upright):
    upright.save(tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    assert difference(open_photo(tmp_path / "a.png", 64), upright) == 0


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_large_photos_shrink_but_not_below_the_side_asked_for(tmp_path, upright, name):
    upright.resize((1500, 1000)).save(tmp_path / name)
    assert 100 <= min(open_photo(tmp_path / name, 100).size) < 200
    assert open_photo(tmp_path / name, 2000).size == (1500, 1000)


def test_a_scan_past_pillows_own_limit_is_read(tmp_path):
    Image.new("1", (14_000, 14_000), 1).save(tmp_path / "scan.tif", compression="group4")
    assert open_photo(tmp_path / "scan.tif", 140).getextrema() == ((255, 255),) * 3


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [18_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, upright, side):
    upright.save(tmp_path / "huge.png")
    png = (tmp_path / "huge.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "huge.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(InputError, match=r"huge.png: has more than 300,000,000 pixels"):
        open_photo(tmp_path / "huge.png", 64)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic", "avif", "dng"])
@pytest.mark.parametrize("kept", [0, 0.7])
def test_truncated_and_empty_files_are_named(tmp_path, upright, suffix, kept):
    path = tmp_path / f"cut.{suffix}"
    write_dng(path, upright) if suffix == "dng" else upright.save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"cut.{suffix}: "):
        open_photo(path, 32)


def write_dng(path, scene, orientation=1, preview=None):
    """A small DNG: an RGGB mosaic of `scene`, then optionally a JPEG preview in a second directory."""
    linear = (np.asarray(scene) / 255) ** 2.2 * 65535
    mosaic = linear[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = linear[::2, ::2, 0], linear[1::2, 1::2, 2]
    sensor = {254: 0, 258: 16, 259: 1, 262: 32803, 271: "Test", 272: "Camera", 274: orientation, 277: 1}
    sensor |= {33421: (2, 2), 33422: b"\0\1\1\2", 50706: b"\1\4\0\0"}
    parts = [(sensor, scene.size, mosaic.astype("<u2").tobytes())]
    if preview is not None:
        preview.save(jpeg := io.BytesIO(), "JPEG")
        parts.append(({254: 1, 258: (8, 8, 8), 259: 7, 262: 6, 277: 3}, preview.size, jpeg.getvalue()))
    content = bytearray(b"II*\0\0\0\0\0")
    link = 4
    for tags, (width, height), pixels in parts:
        directory = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"II")
        directory.tagtype.update({33422: TiffTags.BYTE, 50706: TiffTags.BYTE})
        # Pillow moves the strip offset, given as 0, to just after the directory.
        directory.update(tags | {256: width, 257: height, 273: 0, 278: height, 279: len(pixels)})
        struct.pack_into("<I", content, link, len(content))
        link = len(content) + 2 + 12 * len(directory)
        content += directory.tobytes(len(content)) + pixels
    path.write_bytes(content)


@pytest.mark.parametrize("orientation", STORED)
def test_a_raw_file_gives_its_preview_upright(tmp_path, upright, orientation):
    stored = Image.fromarray(STORED[orientation](np.asarray(upright)))
    write_dng(tmp_path / "a.DNG", Image.new("RGB", (192, 128)), orientation, preview=stored)
    assert difference(open_photo(tmp_path / "a.DNG", 64), upright) < 8


def test_a_raw_file_with_too_small_a_preview_is_developed(tmp_path, upright):
    scene = Image.fromarray(STORED[6](np.asarray(upright.resize((192, 128)))))
    write_dng(tmp_path / "a.dng", scene, 6, preview=Image.new("RGB", (16, 16)))
    developed = open_photo(tmp_path / "a.dng", 64)
    assert developed.size == upright.size
    assert np.corrcoef(np.ravel(developed), np.ravel(upright))[0, 1] > 0.95
