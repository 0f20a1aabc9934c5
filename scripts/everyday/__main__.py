"""Builds everyday.keras, and reference.npz for `--words`. checkpoints/README.md names the sources.

python -m scripts.everyday SOURCES_DIR checkpoints
"""

import sys
from pathlib import Path

from d2ia_tf.tagging.word_reference import Reference, embed_words
from scripts.everyday.parts import Parts


def main(sources: Path, out: Path) -> None:
    parts = Parts.read(sources)
    parts.tagger().save(out / "everyday.keras")
    fixed = parts.words.tags[::5]
    Reference.of(embed_words(parts.source, fixed)).save(out / "reference.npz", parts.source, fixed)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
