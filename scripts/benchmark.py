"""Measures speed and memory; docs/performance.md has the figures. It uses a GPU when it finds one.

python scripts/benchmark.py [tagging] [throughput] [finding] [kernels] [schedule] [scale] [--assets=DIR|ZIP]
"""

import importlib
import os
import platform
import re
import sys
from pathlib import Path

from absl import app, flags

PARTS = ("kernels", "tagging", "throughput", "finding", "schedule", "scale")
_ASSETS = flags.DEFINE_string(
    "assets", None, "ESP Game's files; without them, a synthetic stand-in of its size"
)
_PEER = flags.DEFINE_string("peer-python", None, "for tagging: a Python with transformers and PyTorch")
_NEW = flags.DEFINE_integer("new-photos", 500, "for throughput: the photos of each command", 16)
_CACHED = flags.DEFINE_integer("cached-photos", 10_000, "for tagging: the photos that are in the cache", 16)
_CALLS = flags.DEFINE_integer("calls", 100, "for tagging: the calls of Tagger.tag", 2)
_ROUNDS = flags.DEFINE_integer("rounds", 5, "for tagging: the fresh processes of each kind", 1)


def main(argv: list[str]) -> None:
    if unknown := set(argv[1:]) - set(PARTS):
        raise app.UsageError(f"unknown part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    sys.path.insert(0, str(Path(__file__).parents[1]))
    print(_processor())
    of_photos: dict[str, list[flags.FlagHolder]] = {
        "tagging": [_PEER, _CACHED, _CALLS, _ROUNDS],
        "throughput": [_NEW],
        "finding": [],
    }
    for part in argv[1:] or PARTS[:1]:
        module = importlib.import_module(f"scripts.benchmarks.{part}")
        if part in of_photos:
            print(f"\n{part}")
            module.run(*(flag.value for flag in of_photos[part]))
        else:
            from scripts.benchmarks.synthetic import espgame_sized

            dataset = espgame_sized(_ASSETS.value)
            print(f"\n{part}, with the tags and labels of {dataset.name}")
            module.run(dataset)


def _processor() -> str:
    listing = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", listing)
    units = sorted(set(re.findall(r"\b(?:avx2|avx512f|\w*vnni|\w*bf16|amx_int8|i8mm)\b", listing)))
    return f"{os.cpu_count()} cores of {name[1] if name else platform.processor()}, with {', '.join(units)}"


if __name__ == "__main__":
    app.run(main)
