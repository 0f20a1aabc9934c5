import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import rawpy
import tifffile
from PIL import Image, ImageCms, PngImagePlugin, TiffImagePlugin, TiffTags

from d2ia_tf.errors import InputError
from d2ia_tf.photos.decoding import open_photo
from d2ia_tf.photos.keywords import read_keywords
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


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 4}])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(upright, options):
    upright.save(saved := io.BytesIO(), "JPEG", **options)
    assert open_photo(saved.getvalue()[:-2], 64) == open_photo(saved.getvalue(), 64)
    with pytest.raises(InputError, match="truncated"):
        open_photo(saved.getvalue()[:-40], 64)


def test_a_file_is_read_by_its_content(tmp_path, upright):
    upright.save(tmp_path / "a.dng", "JPEG", quality=95)
    assert difference(open_photo(tmp_path / "a.dng", 64), upright) < 6


def test_a_wrong_checksum_outside_a_pngs_pixels_is_ignored(upright):
    texts = PngImagePlugin.PngInfo()
    texts.add_text("Comment", "right")
    upright.save(saved := io.BytesIO(), "PNG", pnginfo=texts)
    assert difference(open_photo(saved.getvalue().replace(b"right", b"wrong"), 64), upright) == 0


@pytest.mark.parametrize(
    ("mode", "extras"),
    [
        ("RGB", ["unassalpha", "unspecified", "unspecified"]),
        ("CMYK", ["assocalpha"]),
        ("CMYK", ["unassalpha", 0]),
    ],
)
def test_a_tiffs_spare_channels_are_left_out(tmp_path, upright, mode, extras):
    more = np.zeros((64, 96, len(extras)), np.uint8)
    more[..., 0] = 255
    samples = np.dstack([upright.convert(mode), more])
    kind = "rgb" if mode == "RGB" else "separated"
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric=kind, extrasamples=extras)
    assert difference(open_photo(tmp_path / "a.tif", 64), upright) < 1


def test_a_jpeg_of_12_bits_is_read_upright(upright):
    exif = Image.Exif()
    exif[274] = 6
    stored = imagecodecs.jpeg8_encode(
        STORED[6](np.asarray(upright)).astype(np.uint16, order="C") * 16, 95, bitspersample=12
    )
    segment = b"\xff\xe1" + (len(exif.tobytes()) + 2).to_bytes(2) + exif.tobytes()
    assert difference(open_photo(stored[:2] + segment + stored[2:], 64), upright) < 6


@pytest.mark.parametrize("size", [(96, 64), (80, 80), (601, 77)])
@pytest.mark.parametrize(("factor", "container"), [(np.uint8(1), False), (np.uint16(257), True)])
def test_jpeg_xl_is_read_and_its_size_is_checked_first(
    tmp_path, upright, size, factor, container, monkeypatch
):
    picture, path = upright.resize(size), tmp_path / "a.jxl"
    path.write_bytes(
        imagecodecs.jpegxl_encode(np.asarray(picture) * factor, effort=1, usecontainer=container)
    )
    monkeypatch.setattr("d2ia_tf.photos.headers.MAX_PIXELS", size[0] * size[1])
    assert difference(open_photo(path, 64), picture) < 6 and not read_keywords(path).tags
    monkeypatch.setattr("d2ia_tf.photos.headers.MAX_PIXELS", size[0] * size[1] - 1)
    with pytest.raises(InputError, match="more than"):
        open_photo(path, 64)


@pytest.mark.parametrize(
    ("suffix", "transfer"), [("heic", 16), ("heic", 18), ("heic", 13), ("avif", 16), ("png", 16)]
)
def test_colours_that_are_stated_by_code_points_are_mapped_to_srgb(upright, suffix, transfer):
    signal = np.asarray(upright) / 255
    light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    light = light @ np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]).T
    if transfer == 16:
        power = (light * 0.0203) ** 0.1593
        signal = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.84
    elif transfer == 18:
        scene = 0.203 * light / (0.203 * light @ [0.2627, 0.678, 0.0593] + 1e-9)[..., None] ** (1 / 6)
        signal = np.where(
            scene <= 1 / 12, np.sqrt(3 * scene), 0.1788 * np.log(abs(12 * scene - 0.2847)) + 0.5599
        )
    else:
        signal = light ** (1 / 2.2)
    stored, saved = Image.fromarray((255 * signal).round().astype(np.uint8)), io.BytesIO()
    if suffix == "png":
        (chunks := PngImagePlugin.PngInfo()).add(b"cICP", bytes([9, transfer, 0, 1]))
        stored.save(saved, "PNG", pnginfo=chunks)
    elif suffix == "avif":
        saved.write(imagecodecs.avif_encode(np.asarray(stored), 100, primaries=9, transfer=transfer))
    else:
        stored.save(
            saved, "HEIF", quality=100, chroma=444, color_primaries=9, transfer_characteristics=transfer
        )
    assert difference(open_photo(saved.getvalue(), 64), upright) < min(4, difference(stored, upright))


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
def test_an_animation_that_fades_in_gives_a_frame_with_the_picture(upright, kind):
    def shown(*frames):
        frames[0].save(saved := io.BytesIO(), kind, save_all=True, append_images=frames[1:], lossless=True)
        return open_photo(saved.getvalue(), 64)

    black = Image.new("RGB", upright.size)
    assert difference(shown(black, Image.blend(black, upright, 0.5), upright, black), upright) < 6
    assert difference(shown(upright, upright.rotate(180)), upright) < 6


def test_a_white_drawing_on_nothing_is_laid_over_black():
    (drawing := Image.new("RGBA", (40, 40), (255, 255, 255, 0))).paste("white", (0, 0, 20, 40))
    drawing.save(saved := io.BytesIO(), "PNG")
    assert open_photo(saved.getvalue(), 40).convert("L").getextrema() == (0, 255)


def test_a_raw_file_whose_preview_is_a_video_frame_is_developed(tmp_path, upright, monkeypatch):
    class Hdr(rawpy.RawPy):
        def extract_thumb(self):
            raise NotImplementedError("thumb format: 6")

    write_dng(tmp_path / "a.cr3", upright.resize((192, 128)), preview=Image.new("RGB", (96, 64)))
    monkeypatch.setattr(rawpy, "RawPy", Hdr)
    assert np.corrcoef(np.ravel(open_photo(tmp_path / "a.cr3", 64)), np.ravel(upright))[0, 1] > 0.95
