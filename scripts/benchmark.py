"""Measures speed and memory; docs/performance.md has the figures. It uses a GPU when it finds one.

python scripts/benchmark.py [kernels] [photos] [schedule] [scale] [--assets=DIR|ZIP]
"""

import importlib
import os
import sys
from pathlib import Path

from absl import app, flags

PARTS = ("kernels", "photos", "schedule", "scale")
_ASSETS = flags.DEFINE_string(
    "assets", None, "ESP Game's files; without them, a synthetic stand-in of its size"
)


def main(argv: list[str]) -> None:
    if unknown := set(argv[1:]) - set(PARTS):
        raise app.UsageError(f"unknown part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from scripts.benchmarks.synthetic import espgame_sized

    for part in argv[1:] or PARTS[:1]:
        dataset = espgame_sized(_ASSETS.value)
        print(f"\n{part}, on {os.cpu_count()} cores, with the tags and labels of {dataset.name}")
        importlib.import_module(f"scripts.benchmarks.{part}").run(dataset)


if __name__ == "__main__":
    app.run(main)
