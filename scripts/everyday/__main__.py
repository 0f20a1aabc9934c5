"""Builds everyday.keras, and reference.npz for `--words`. checkpoints/README.md names the sources.

python -m scripts.everyday SOURCES_DIR checkpoints
"""

import sys
import tomllib
from pathlib import Path

from d2ia_tf.tagging.word_reference import write_reference
from scripts.everyday.parts import Parts


def main(sources: Path, out: Path) -> None:
    parts = Parts.read(sources)
    parts.tagger().save(out / "everyday.keras")
    languages = tomllib.loads(Path(__file__).with_name("translations.toml").read_text(encoding="utf-8"))
    translations = [words.split() for words in languages.values()]
    write_reference(out / "reference.npz", parts.source, parts.words.tags[::5], translations)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
