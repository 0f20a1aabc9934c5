"""Builds everyday.keras, and reference.npz for `--words`. checkpoints/README.md names the sources.

python -m scripts.everyday SOURCES_DIR checkpoints
"""

import sys
import tomllib
from dataclasses import replace
from pathlib import Path

from d2ia_tf.models.word_reference import Reference, embed_words
from scripts.everyday.parts import Parts


def write_reference(parts: Parts, path: Path) -> None:
    languages = tomllib.loads(Path(__file__).with_name("translations.toml").read_text(encoding="utf-8"))
    fixed, translations = parts.words.tags[::5], [words.split() for words in languages.values()]
    reference = Reference.of_words(parts.source, fixed, translations)
    usage = parts.usage.map_for_any_word(reference.directions(embed_words(parts.source, parts.meanings)))
    replace(reference, usage=usage.astype("f2")).save(path, parts.source, fixed, translations)


def main(sources: Path, out: Path) -> None:
    parts = Parts.read(sources)
    parts.tagger().save(out / "everyday.keras")
    write_reference(parts, out / "reference.npz")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
