"""Builds three data sets, trains the methods with their default settings, and rewrites the published tables.

python -m scripts.results DATA [--out=runs/results] [--only=corel5k] [--tables-only]

DATA holds these, as docs/results.md describes them:
    corel5k/{images/,tags.csv,hierarchy.csv,features.npy}    ade20k/{images/,tags.csv}
    flickr8k/{images/,people.csv}                            glove/*.txt
The same command carries on after an interrupt.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.results.tables import rewrite

FEWER_METHODS = "--methods=dia,dia-tuned,d2ia,d2ia-tuned,d2ia-critic,d2ia-plus,lsep"
RUNS = {
    "corel5k": ["--seeds=3"],
    "ade20k": ["--k=3", FEWER_METHODS],
    "flickr8k": ["--k=3", FEWER_METHODS],
    "flickr8k-agreement": ["--k=3", "--methods=d2ia-critic", "--set=aim=agreement"],
}


def d2ia(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "d2ia_tf", *arguments], check=True)


def prepared(name: str, data: Path, out: Path) -> Path:
    folder, dataset = data / name, out / f"{name}.h5"
    if dataset.exists():
        return dataset
    tags = f"--tags={folder / ('people.csv' if name == 'flickr8k' else 'tags.csv')}"
    if name == "corel5k":
        own = [f"--features={folder / 'features.npy'}", f"--hierarchy={folder / 'hierarchy.csv'}"]
    else:
        d2ia("hierarchy", tags, f"--out={(hierarchy := out / f'{name}-hierarchy.csv')}")
        own = ["--image-size=160", f"--hierarchy={hierarchy}", *["--min-count=10"] * (name == "flickr8k")]
    vectors = f"--embeddings={min((data / 'glove').glob('*.txt'))}"
    d2ia("prepare", tags, f"--images={folder / 'images'}", vectors, *own, f"--out={dataset}")
    return dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/results"))
    parser.add_argument("--only", choices=RUNS, action="append", help="train just these, and write no table")
    parser.add_argument("--tables-only", action="store_true", help="take the finished runs as they are")
    options = parser.parse_args()
    out = options.out
    out.mkdir(parents=True, exist_ok=True)
    for run in () if options.tables_only else options.only or RUNS:
        name = run.partition("-")[0]
        if run != name and (start := out / name / "dia-tuned").exists() and not (out / run).exists():
            shutil.copytree(start, out / run / start.name)  # the same start, which is slow to tune
        d2ia("reproduce", f"--dataset={prepared(name, options.data, out)}", *RUNS[run], f"--out={out / run}")
    if not options.only:
        rewrite({run: json.loads((out / run / "results.json").read_text("utf-8")) for run in RUNS})


if __name__ == "__main__":
    main()
