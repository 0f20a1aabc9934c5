"""Builds everyday.keras, and reference.npz for `--words`. checkpoints/README.md names the sources.

python -m scripts.everyday SOURCES_DIR checkpoints [--keep-words]
"""

import argparse
import json
import tomllib
from dataclasses import replace
from pathlib import Path

from d2ia_tf.models.word_reference import Reference, embed_words
from scripts.everyday.judging import JUDGING_FILE, Judging
from scripts.everyday.parts import CONSTANTS_FILE, Parts


def write_reference(parts: Parts, path: Path) -> None:
    languages = tomllib.loads(Path(__file__).with_name("translations.toml").read_text(encoding="utf-8"))
    fixed, translations = parts.words.tags[::5], [words.split() for words in languages.values()]
    reference = Reference.of_words(parts.source, fixed, translations)
    usage = parts.usage.map_for_any_word(reference.directions(embed_words(parts.source, parts.meanings)))
    replace(reference, usage=usage.astype("f2")).save(path, parts.source, fixed, translations)


def main(sources: Path, out: Path, keep_words: bool) -> None:
    if keep_words:
        judging = Judging.of_shipped_words(sources)
    else:
        parts = Parts.read(sources)
        write_reference(parts, out / "reference.npz")
        judging = Judging(parts.words, parts.scorer(json.loads(CONSTANTS_FILE.read_bytes())), parts.alike)
    judging.tagger(json.loads(JUDGING_FILE.read_bytes())).save(out / "everyday.keras")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sources", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--keep-words", action="store_true", help="rebuild only the kinds, rivals and clutter"
    )
    main(**vars(parser.parse_args()))
