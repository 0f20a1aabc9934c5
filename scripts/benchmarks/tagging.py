"""Tagging one photo, and photos that are in the cache."""

import re
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from d2ia_tf.backbones.cache import open_cache, pack_regions
from d2ia_tf.backbones.embedding import photo_stamp
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.pretrained import PINNED, SIGLIP2
from scripts.benchmarks.photos import Photos, report, seconds, tag_command, use_an_empty_cache

_WORDS = "--words=cat,dog,temple,tree,sky,river,bridge,child,bicycle,snow,beach,kitchen"


def run(peer_python: str | None, cached: int, calls: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        use_an_empty_cache(Path(scratch, "cache"))
        photos = Photos(Path(scratch))
        for flags in ([], [_WORDS]):
            seconds(tag_command(photos.new(1), *flags))  # Each model has now been used once.
        _one_photo(photos, peer_python, rounds)
        _cached_photos(photos, cached)
        _calls(photos, calls)


def _one_photo(photos: Photos, peer_python: str | None, rounds: int) -> None:
    peer = ["-P", str(Path(__file__).with_name("peer.py")), SIGLIP2, str(PINNED[SIGLIP2].revision)]
    times = defaultdict(list)
    for _ in range(rounds):
        (photo,) = photos.new(1).iterdir()
        commands = {
            "One new photo, a fresh process": tag_command(photo),
            "  importing TensorFlow": [sys.executable, "-c", "import tensorflow"],
        }
        if peer_python:
            commands["  transformers' zero-shot pipeline"] = [peer_python, *peer, str(photo)]
        for title, command in commands.items():
            times[title].append(seconds(command))
    for title, its in times.items():
        report(title, f"{statistics.median(its):.2f} s")


def _cached_photos(photos: Photos, count: int) -> None:
    """The entries repeat 16 real ones, since making so many would take the hour that the cache saves."""
    source, folder = FeatureSource.of_regions(), photos.new(16)
    real = [(photo, row) for photo, row in source.features(sorted(folder.iterdir()))]
    entries = [pack_regions(row.reshape(source.regions, -1)) for _, row in real]  # type: ignore[union-attr]
    with open_cache(source.load_backbone().cache_name()) as cache:
        for number in range(count - len(real)):
            copy = shutil.copyfile(real[number % len(real)][0], folder / f"copy-{number}.jpg")
            cache.digests.put(photo_stamp(copy), b"%d" % number)
            cache.photos.put(b"%d" % number, entries[number % len(real)])
    for title, flags in (("the default tagger", []), ("12 known words", [_WORDS])):
        each = seconds(tag_command(folder, *flags)) / count
        report(f"{count:,} cached photos, {title}", f"{each * 1e3:.2f} ms a photo")


def _calls(photos: Photos, count: int) -> None:
    from d2ia_tf.models.tagger import Tagger

    tagger = Tagger.load("everyday")
    assert tagger.feature_source is not None
    backbone = tagger.feature_source.load_backbone()
    first, *rest = photos.new(count + 1).iterdir()
    tagger.tag(first)
    pixels, ours, bare, memory = backbone.decode(first)[None], 0.0, 0.0, []
    for photo in rest:
        started = time.perf_counter()
        tagger.tag(photo)
        between = time.perf_counter()
        backbone.tower()(pixels)
        ours, bare = ours + between - started, bare + time.perf_counter() - between
        memory.append(int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1000)
    report(f"{count} calls of Tagger.tag(photo)", f"{ours / count * 1e3:.0f} ms a call")
    report(
        "  the bare tower", f"{bare / count * 1e3:.0f} ms", f"{ours / bare:.2f} times as long (target 1.2)"
    )
    report("  memory, after a tenth and at the end", f"{memory[count // 10]} and {memory[-1]} MB")
