import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin, TiffImagePlugin, TiffTags

from d2ia_tf.errors import InputError
from d2ia_tf.photos.decoding import open_photo
from tests.plain_xmp import packet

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


@pytest.mark.filterwarnings("error")
def test_a_scan_past_pillows_own_limit_is_read(tmp_path):
    Image.new("1", (14_000, 14_000), 1).save(tmp_path / "scan.tif", compression="group4")
    assert open_photo(tmp_path / "scan.tif", 140).getextrema() == ((255, 255),) * 3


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


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic", "avif", "dng"])
def test_a_files_bytes_give_the_same_pixels_as_its_path(tmp_path, upright, suffix):
    path = tmp_path / f"a.{suffix}"
    write_dng(path, upright, 6) if suffix == "dng" else upright.save(path)
    assert difference(open_photo(path.read_bytes(), 32), open_photo(path, 32)) == 0
    with pytest.raises(InputError, match="^sample 7: "):
        open_photo(path.read_bytes()[:100], 32, name="sample 7")


def note_orientation(sidecar, orientation):
    sidecar.write_text(packet(f"<tiff:Orientation>{orientation}</tiff:Orientation>"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "heic", "avif", "dng"])
@pytest.mark.parametrize(("in_photo", "in_sidecar"), [(1, 3), (6, 1), (6, 6), (6, 8), (5, 2)])
def test_a_sidecars_orientation_replaces_the_photos(tmp_path, upright, suffix, in_photo, in_sidecar):
    path, stored = tmp_path / f"a.{suffix}", Image.fromarray(STORED[in_sidecar](np.asarray(upright)))
    if suffix == "dng":
        write_dng(path, Image.new("RGB", (192, 128)), in_photo, preview=stored)
    else:
        exif = Image.Exif()
        exif[274] = in_photo
        stored.save(path, exif=exif.tobytes(), **({} if suffix == "tif" else {"quality": 90}))
    note_orientation(tmp_path / f"a.{suffix}.xmp", in_sidecar)
    assert difference(open_photo(path, 64), upright) < 8


def test_a_damaged_sidecar_or_another_photos_turns_nothing(tmp_path, upright):
    upright.save(tmp_path / "a.png")
    (tmp_path / "a.png.xmp").write_text("<Orientation")
    (tmp_path / "a.nef").touch()
    note_orientation(tmp_path / "a.xmp", 6)
    assert difference(open_photo(tmp_path / "a.png", 64), upright) == 0


@pytest.mark.parametrize(
    ("dtype", "white", "options"),
    [
        ("f2", 1, {}),
        ("f4", 1, {"compression": "zlib", "predictor": 3}),  # as darktable exports it
        ("f4", 255, {"compression": "lzw", "tile": (32, 32)}),
        ("f8", 1, {"planarconfig": "separate", "bigtiff": True}),
        ("u4", 2**32 - 1, {}),
    ],
)
def test_deep_colour_tiffs(tmp_path, upright, dtype, white, options):
    samples = (STORED[6](np.asarray(upright)) / 255 * white).astype(dtype)
    samples = np.moveaxis(samples, -1, 0) if "planarconfig" in options else samples
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extratags=[(274, "H", 1, 6)], **options)
    assert difference(open_photo(tmp_path / "a.tif", 64), upright) < 0.1


def test_a_float_tiffs_highlights_clip_and_its_transparency_is_white(tmp_path):
    samples = np.full((8, 8, 4), [0.2, 0.2, 0.2, 1], "f4")
    samples[0, 0, :3], samples[0, 1, 3] = 40, 0
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=["unassalpha"])
    assert np.asarray(open_photo(tmp_path / "a.tif", 8))[0, :3, 0].tolist() == [255, 255, 51]


@pytest.mark.parametrize("kind", ["zTXt", "iTXt", "iCCP"])
def test_a_png_with_megabytes_of_metadata(tmp_path, upright, kind):
    text, chunks = "x" * 3_000_000, PngImagePlugin.PngInfo()
    (chunks.add_text if kind == "zTXt" else chunks.add_itxt)("Comment", text, zip=True)
    upright.save(
        tmp_path / "a.png", **({"icc_profile": text.encode()} if kind == "iCCP" else {"pnginfo": chunks})
    )
    assert difference(open_photo(tmp_path / "a.png", 64), upright) == 0


def test_a_pngs_metadata_past_the_limit_is_refused(tmp_path, upright):
    (chunks := PngImagePlugin.PngInfo()).add_text("Comment", "x" * 51_000_000, zip=True)
    upright.save(tmp_path / "a.png", pnginfo=chunks)
    with pytest.raises(InputError, match="more than 50,000,000 bytes of metadata"):
        open_photo(tmp_path / "a.png", 64)


def test_the_users_program_keeps_its_pillow_and_loads_little(tmp_path, upright):
    upright.save(tmp_path / "a.heic")
    upright.save(tmp_path / "a.tif")
    program = f"""
import sys, warnings, numpy
from PIL import Image
Image.MAX_IMAGE_PIXELS = 100
filters = list(warnings.filters)
from d2ia_tf.photos.decoding import open_photo
open_photo({str(PHOTO)!r}, 32)
assert not {{"rawpy", "pillow_heif", "tifffile"}} & set(sys.modules)
assert not [name for name in sys.modules if name.startswith("exiv2.")]  # Its top level is a lazy stand-in.
assert [open_photo(path, 64).size for path in sys.argv[1:]] == [(96, 64)] * 2
assert (Image.MAX_IMAGE_PIXELS, warnings.filters, "HEIF" in Image.OPEN) == (100, filters, False)
"""
    subprocess.run([sys.executable, "-Werror", "-c", program, *tmp_path.iterdir()], check=True)
