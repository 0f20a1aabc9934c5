import gc
import itertools
import os
import sqlite3
import subprocess
import sys
import threading
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from d2ia_tf.backbones import cache, hardware
from d2ia_tf.backbones.backbone import Backbone
from d2ia_tf.backbones.cache import open_cache
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.tower import Tower
from d2ia_tf.errors import InputError
from tests.tiny_siglip import write_tiny_siglip

TURNED = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="{}"/>
</rdf:RDF></x:xmpmeta>"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Of weights that no other test uses, since its tower is traced for another batch than a CPU's."""
    return FeatureSource.of_regions(write_tiny_siglip(tmp_path_factory.mktemp("siglip"), seed=3))


@pytest.fixture
def rows(source, tmp_path, monkeypatch):
    """Each photo's row, through a cache that starts empty, in batches of 8."""
    monkeypatch.setattr(Tower, "batch", 8)
    monkeypatch.setenv("D2IA_CACHE", str(tmp_path / "cache"))
    return lambda photos, source=source: [row for _, row in source.features(photos, engine="tensorflow")]


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    return [draw(tmp_path / "photos" / f"{row}.png", row) for row in range(12)]


@pytest.fixture
def computed(monkeypatch):
    """The size of each batch that reaches a tower."""
    sizes, run = [], Tower.__call__
    monkeypatch.setattr(
        Tower, "__call__", lambda self, pixels: sizes.append(len(pixels)) or run(self, pixels)
    )
    return sizes


def draw(path, seed):
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)).save(
        path, compress_level=0
    )
    return path


def test_cached_rows_equal_fresh_ones_and_serve_the_whole_photo_too(rows, source, photos, computed):
    fresh = np.array(rows(photos))
    assert np.array_equal(rows(photos[::-1]), fresh[::-1])
    assert np.array_equal(rows(photos, replace(source, regions=1)), fresh[:, :32])
    assert computed == [8, 4]


def test_unreadable_photos_keep_their_places(rows, photos):
    photos[1].write_bytes(b"damaged")
    photos[4].unlink()
    found = rows(photos)
    assert [place for place, row in enumerate(found) if isinstance(row, InputError)] == [1, 4]
    assert "4.png" in str(found[4]) and rows([]) == []


def test_only_changed_photos_are_computed_again_in_one_batch(rows, photos, computed):
    before = np.array(rows(photos))
    for changed in (1, 10):
        status = photos[changed].stat()
        os.utime(draw(photos[changed], 99 + changed), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert np.flatnonzero((before != rows(photos)).any(axis=1)).tolist() == [1, 10]
    assert computed == [8, 4, 2]


def test_a_moved_folder_a_new_sidecar_and_a_copy_are_still_known(
    rows, photos, tmp_path, computed, monkeypatch
):
    before = rows(photos)
    folder = photos[0].parent.rename(tmp_path / "moved")
    (folder / "0.png.xmp").write_text("")
    with monkeypatch.context() as patch:
        patch.delattr(Backbone, "decode")
        assert np.array_equal(rows([folder / photo.name for photo in photos]), before)
    assert np.array_equal(rows([draw(tmp_path / "copy.png", 3)])[0], before[3])
    assert computed == [8, 4]


def test_a_rotation_in_a_sidecar_is_noticed(rows, photos, tmp_path):
    Image.open(photos[0]).rotate(180).save(tmp_path / "turned.png")
    upright, turned = rows([photos[0], tmp_path / "turned.png"])
    Path(f"{photos[0]}.xmp").write_text(TURNED.format(3))
    assert np.array_equal(rows(photos[:1])[0], turned) and not np.array_equal(upright, turned)


def test_zeroed_bytes_are_computed_again(rows, photos, tmp_path, computed):
    before = rows(photos)
    (path,) = (tmp_path / "cache" / "features").glob("*.sqlite")
    path.write_bytes(path.read_bytes().replace(before[5][:32].tobytes(), bytes(128)))
    assert np.array_equal(rows(photos), before)
    assert computed == [8, 4, 1]


def test_a_cache_that_cannot_be_made_costs_only_time(rows, source, photos, monkeypatch, caplog):
    expected = rows(photos[:1])[0]
    monkeypatch.setenv("D2IA_CACHE", str(photos[1] / "cache"))
    assert np.array_equal(rows(photos[:1])[0], expected) and "Nothing more is cached" in caplog.text


def test_a_full_disk_costs_only_time(rows, photos, computed, monkeypatch, caplog):
    rows(photos[:1])
    connect = cache._connect

    def connect_without_room(path):
        database, tables = connect(path)
        database.execute("PRAGMA max_page_count = 1")  # SQLite takes this as the file's present size.
        return database, tables

    with monkeypatch.context() as patch:
        patch.setattr(cache, "_connect", connect_without_room)
        found = rows(photos)
    assert caplog.text.count("disk is full") == 1 and sum(computed) == 12
    # In other batches now, and a CPU may round a photo by its place in one.
    assert np.allclose(rows(photos), found, atol=0.01) and sum(computed) > 12


def test_a_start_waits_for_another_that_sets_up_the_same_file(tmp_path):
    other = sqlite3.connect(tmp_path / "abc-v3.sqlite", isolation_level=None, check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    threading.Timer(0.2, other.close).start()
    with open_cache("abc", tmp_path) as tables:
        tables.photos.put(b"key", b"value")
        assert tables.photos.get(b"key") == b"value"


def test_a_cpu_never_takes_the_embeddings_of_a_gpu(rows, photos, computed, monkeypatch):
    rows(photos[:1])
    with monkeypatch.context() as patch:
        patch.setattr(Tower, "_on_gpu", True)
        patch.setattr(Tower, "_is_half", False)
        patch.setattr(hardware, "has_gpu_driver", lambda: True)
        rows(photos[:3])
        rows(photos[:3])
    rows(photos[:3])
    assert computed == [1, 2, 2]


def test_only_its_owner_can_read_the_cache_also_one_that_was_open(rows, photos, tmp_path):
    rows(photos[:1])
    (file,) = (folder := tmp_path / "cache" / "features").iterdir()
    for _ in range(2):
        assert [path.stat().st_mode & 0o777 for path in (folder, file)] == [0o700, 0o600]
        folder.chmod(0o755)
        file.chmod(0o644)
        rows(photos[:1])


def test_an_interrupted_run_resumes(rows, source, photos, computed):
    stream = source.features(photos, engine="tensorflow")
    next(stream)
    stream.close()
    rows(photos)
    assert computed == [8, 4]


def test_an_endless_stream_is_read_only_a_little_ahead(rows, source, tmp_path):
    Image.new("RGB", (1, 900)).save(tmp_path / "sliver.png")
    taken = itertools.count()
    assert next(source.features((tmp_path / "sliver.png" for _ in taken), engine="tensorflow"))[1].shape == (
        79 * 32,
    )
    assert next(taken) <= 40


def test_image_bytes_give_the_rows_of_their_files(rows, photos, computed):
    first, damaged, second = rows([photos[0].read_bytes(), b"damaged", photos[1]])
    assert np.array_equal([first, second], rows([photos[0], photos[1].read_bytes()]))
    assert isinstance(damaged, InputError) and computed == [2]


def test_an_endless_stream_of_bytes_is_let_go_of(rows, source, photos):
    class Counted(bytes):
        alive = 0

        def __init__(self, _):
            Counted.alive += 1

        def __del__(self):
            Counted.alive -= 1

    stream = source.features(map(Counted, itertools.repeat(photos[0].read_bytes())), engine="tensorflow")
    assert 0 < max(Counted.alive for _ in itertools.islice(stream, 1000)) < 300


def test_a_backbone_lives_as_long_as_its_sources(tmp_path):
    first = FeatureSource.of_regions(write_tiny_siglip(tmp_path, seed=2))
    second, backbone = replace(first), weakref.ref(first.load_backbone())
    assert second.load_backbone() is backbone()
    del first, second
    gc.collect()
    assert backbone() is None


def test_the_cache_survives_a_killed_process(tmp_path):
    code = """
import sys
from d2ia_tf.backbones.cache import open_cache
with open_cache("abc", sys.argv[1]) as cache:
    cache.photos.put(b"key", b"value")
    print(flush=True)
    input()
"""
    command, pipe = [sys.executable, "-c", code, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=Path(__file__).parents[2]) as process:
        process.stdout.readline()
        process.kill()
    with open_cache("abc", tmp_path) as tables:
        assert tables.photos.get(b"key") == b"value"
