"""Tagging photos with the default tagger, beside transformers on the same model."""

import itertools
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from d2ia_tf.backbones.cache import cache_folder, open_cache, pack_regions
from d2ia_tf.backbones.embedding import photo_stamp
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.pretrained import PINNED, SIGLIP2

_ROOT = Path(__file__).parents[2]
_SMALL, _CAMERA = (640, 427), (6000, 4000)
_TURNS = 4  # ours and the peer take turns, so that a busy moment slows both
_WORDS = "--words=cat,dog,temple,tree,sky,river,bridge,child,bicycle,snow,beach,kitchen"


class _Photos:
    """Crops of the two photos of the docs, no two alike, since the cache knows a photo by its pixels."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._numbers = scratch, itertools.count()
        self._originals = [Image.open(_ROOT / "docs/images" / name) for name in ("cat.jpg", "pavilion.jpg")]

    def new(self, count: int, size: tuple[int, int] = _SMALL) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        grain = Image.effect_noise(size, 40).convert("RGB")  # so that a file is as large as a camera's
        for number in itertools.islice(self._numbers, count):
            original = self._originals[number % 2]
            crop = original.resize(size, box=(number % 97, number // 97 % 97, *original.size))
            Image.blend(crop, grain, 0.1).save(folder / f"{number}.jpg", quality=92)
        return folder


def run(peer_python: str, new: int, cached: int, calls: int, rounds: int) -> None:
    peer = [
        peer_python,
        "-P",
        str(Path(__file__).with_name("peer.py")),
        SIGLIP2,
        str(PINNED[SIGLIP2].revision),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        _use_an_empty_cache(Path(scratch, "cache"))
        photos = _Photos(Path(scratch))
        for flags in ([], ["--precision=int8"], [_WORDS]):
            _seconds(_tag(photos.new(1), *flags))  # Each model has now been used once.
        first_run = _new_photos(photos, peer, new, start=_one_photo(photos, peer, rounds))
        _cached_photos(photos, cached, first_run)
        _calls(photos, calls)


def _one_photo(photos: _Photos, peer: list[str], rounds: int) -> float:
    def one_round() -> Iterator[float]:
        (photo,) = photos.new(1).iterdir()
        yield _seconds(_tag(photo))
        yield _seconds([*peer, str(photo)])
        yield _seconds([sys.executable, "-c", "import tensorflow"])

    ours, theirs, importing = map(
        statistics.median, zip(*(list(one_round()) for _ in range(rounds)), strict=True)
    )
    _report("One new photo, a fresh process", f"{ours:.2f} s")
    _report(
        "  transformers' zero-shot pipeline",
        f"{theirs:.2f} s",
        f"{theirs / ours:.1f} times faster (target 5)",
    )
    _report("  importing TensorFlow", f"{importing:.2f} s", f"{ours / importing:.2f} of it (target 0.4)")
    return ours


def _new_photos(photos: _Photos, peer: list[str], count: int, start: float) -> float:
    """Gives our seconds a photo: a command's, less the `start` with one photo. The peer's are its tower's."""

    def each(count: int, size: tuple[int, int] = _SMALL, *flags: str) -> float:
        return (_seconds(_tag(photos.new(count + 1, size), *flags)) - start) / count

    share = count // _TURNS
    with subprocess.Popen(
        peer, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as tower:
        assert tower.stdin and tower.stdout
        versions = tower.stdout.readline().decode().strip()
        turns = []
        for _ in range(_TURNS):
            ours = each(share)
            tower.stdin.write(b"%d\n" % share)
            tower.stdin.flush()
            theirs = float(tower.stdout.readline())
            turns.append((ours, theirs, each(share // 2, _SMALL, "--precision=int8")))
    ours, theirs, int8 = map(statistics.mean, zip(*turns, strict=True))
    _report(f"{share * _TURNS} new photos, in {_TURNS} commands", f"{ours * 1e3:.0f} ms a photo")
    _report(
        "  transformers' tower, batches of 8",
        f"{theirs * 1e3:.0f} ms",
        f"{theirs / ours:.2f} times (target 1)",
    )
    _report("  ours in int8", f"{int8 * 1e3:.0f} ms", f"{theirs / int8:.2f} times (target 2, with VNNI)")
    large = each(share // 2, _CAMERA)
    _report(f"  {share // 2} JPEGs of 24 megapixels", f"{large * 1e3:.0f} ms", f"beside {versions}")
    return ours


def _cached_photos(photos: _Photos, count: int, first_run: float) -> None:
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
        each = _seconds(_tag(folder, *flags)) / count
        ratio = f"{first_run / each:.0f} times faster than new ones (target 100)"
        _report(f"{count:,} cached photos, {title}", f"{each * 1e3:.2f} ms a photo", ratio)


def _calls(photos: _Photos, count: int) -> None:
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
    _report(f"{count} calls of Tagger.tag(photo)", f"{ours / count * 1e3:.0f} ms a call")
    _report(
        "  the bare tower", f"{bare / count * 1e3:.0f} ms", f"{ours / bare:.2f} times as long (target 1.2)"
    )
    _report("  memory, after a tenth and at the end", f"{memory[count // 10]} and {memory[-1]} MB")


def _use_an_empty_cache(folder: Path) -> None:
    """The converted models stay the user's, so that they are made only once."""
    folder.mkdir()
    for part in ("converted", "checksums"):
        (cache_folder() / part).mkdir(parents=True, exist_ok=True)
        (folder / part).symlink_to(cache_folder() / part)
    os.environ["D2IA_CACHE"] = str(folder)


def _tag(photos: Path, *flags: str) -> list[str]:
    return [sys.executable, "-m", "d2ia_tf", "tag", str(photos), *flags]


def _seconds(command: list[str]) -> float:
    started = time.perf_counter()
    result = subprocess.run(command, cwd=_ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed: {result.stderr}")
    return time.perf_counter() - started


def _report(title: str, figure: str, comparison: str = "") -> None:
    print(f"{title:<46}{figure:<20}{comparison}", flush=True)
