"""What the benchmarks of photos share."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

from d2ia_tf.backbones.cache import cache_folder

_ROOT = Path(__file__).parents[2]
SMALL, CAMERA = (640, 427), (6000, 4000)


class Photos:
    """Crops of the two photos of the docs, no two alike, since the cache knows a photo by its pixels."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._numbers = scratch, itertools.count()
        self._originals = [Image.open(_ROOT / "docs/images" / name) for name in ("cat.jpg", "pavilion.jpg")]

    def new(self, count: int, size: tuple[int, int] = SMALL) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        grain = Image.effect_noise(size, 40).convert("RGB")  # so that a file is as large as a camera's
        for number in itertools.islice(self._numbers, count):
            original = self._originals[number % 2]
            crop = original.resize(size, box=(number % 97, number // 97 % 97, *original.size))
            Image.blend(crop, grain, 0.1).save(folder / f"{number}.jpg", quality=92)
        return folder


def use_an_empty_cache(folder: Path) -> None:
    """The converted models stay the user's, so that they are made only once."""
    folder.mkdir()
    for part in ("converted", "checksums"):
        (cache_folder() / part).mkdir(parents=True, exist_ok=True)
        (folder / part).symlink_to(cache_folder() / part)
    os.environ["D2IA_CACHE"] = str(folder)


def tag_command(photos: Path, *flags: str) -> list[str]:
    return [sys.executable, "-m", "d2ia_tf", "tag", str(photos), *flags]


def seconds(command: list[str]) -> float:
    started = time.perf_counter()
    result = subprocess.run(command, cwd=_ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed: {result.stderr}")
    return time.perf_counter() - started


def report(title: str, figure: str, comparison: str = "") -> None:
    print(f"{title:<46}{figure:<20}{comparison}", flush=True)
