"""One epoch of each phase with 4,500 tags, at two sizes, on synthetic data."""

import tempfile
from pathlib import Path

from d2ia_tf.data.dataset import Dataset
from scripts.benchmarks.commands import measure_command
from scripts.benchmarks.synthetic import synthetic

_TAGS, _FEATURES = 4500, 512


def run(dataset: Dataset) -> None:
    for images in (50_000, 200_000):
        print(f"{images:,} synthetic training images, {images // 10:,} test images, {_TAGS:,} tags")
        settings = {
            "d2ia-plus": ["--set=epochs=1"],
            "dia": [f"--set=steps={images // 1024}"],
            "d2ia": [
                "--set=pretrain_epochs=1",
                "--set=epochs=1",
                "--set=control=false",
                "--init=dia/model.keras",
            ],
        }
        with tempfile.TemporaryDirectory() as folder:
            synthetic(images, images // 10, _TAGS, _FEATURES).save(Path(folder, "data.h5"))
            for method, flags in settings.items():
                train = "train", "--dataset=data.h5", f"--method={method}", f"--out={method}"
                measure_command(f"  train {method}", folder, *train, *flags)
                evaluate = "evaluate", "--dataset=data.h5", f"--model={method}/model.keras"
                measure_command(f"  evaluate {method}", folder, *evaluate)
