"""The paper's whole schedules, at ESP Game's size."""

import tempfile
from pathlib import Path

from d2ia_tf.data.dataset import Dataset
from scripts.benchmarks.commands import measure_command


def run(dataset: Dataset) -> None:
    with tempfile.TemporaryDirectory() as folder:
        dataset.save(Path(folder, "data.h5"))
        train = "train", "--dataset=data.h5"
        measure_command("dia", folder, *train, "--method=dia", "--out=dia")
        for k in (3, 5):
            flags = "--method=d2ia", f"--k={k}", "--init=dia/model.keras", f"--out=gan-{k}"
            measure_command(
                f"d2ia with {k} tags, 20 + 50 epochs", folder, *train, *flags, "--set=control=false"
            )
        authors = "--set=neighbours=20", "--set=tag_smoothings=0.01"
        flags = "reproduce", "--dataset=data.h5", "--methods=mlmg-dpp", "--out=mlmg"
        measure_command("mlmg-dpp, solved once and scored", folder, *flags, *authors)
