"""Fits the classifier of people's names to names.toml, and scores it on the texts that are held out there.

python -m scripts.learning.fit_names
"""

import tomllib
from pathlib import Path

import numpy as np

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.models.person_names import reads_as_name, save_classifier
from d2ia_tf.runtime.shipped import checkpoints_folder


def listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def main() -> None:
    source = FeatureSource.of_regions()
    lists = tomllib.loads(Path(__file__).with_name("names.toml").read_text("utf-8"))
    names, words = listed(lists["names"]), listed(lists["words"])
    is_name = np.arange(len(names) + len(words)) < len(names)
    save_classifier(checkpoints_folder() / "names.npz", source, names + words, is_name)
    for kind, text in lists["test"].items():
        texts = np.array(listed(text))
        wrong = texts[reads_as_name(source, texts.tolist()) != (kind == "names")]
        print(f"{kind}: {len(texts) - len(wrong)} of {len(texts)} right; wrong: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
