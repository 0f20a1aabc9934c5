"""Tag vectors from a GloVe text file."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.semantics.names import clean_tag


def read_tag_vectors(path: PathLike, tags: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Vectors [tags, width], and the tags that the file lacks.

    Such a tag gets the mean of its words' vectors, or zeros if none of them is there.
    """
    words = {tag: re.findall(r"\w+", tag.replace("_", " ")) for tag in tags}
    found = _read_words(path, set(tags).union(*words.values()))
    if not found:
        raise InputError(f"{path}: has a vector for none of the tags; each line is a word and its numbers")
    vectors = np.zeros((len(tags), len(next(iter(found.values())))))
    for vector, tag in zip(vectors, tags, strict=True):
        if known := [found[word] for word in ([tag] if tag in found else words[tag]) if word in found]:
            vector[:] = np.mean(known, axis=0)
    return vectors, [tag for tag in tags if tag not in found]


def _read_words(path: PathLike, wanted: set[str]) -> dict[str, np.ndarray]:
    found: dict[str, np.ndarray] = {}
    width = 0
    with reading(path, "GloVe text in UTF-8"), Path(path).open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            word, *rest = line.split(maxsplit=1) or [""]
            if (tag := clean_tag(word)) not in wanted or (tag in found and word != tag):
                continue
            with reading(f"{path}, line {number}", "a word and its numbers"):
                vector = np.array("".join(rest).split(), float)
            width = width or len(vector)
            if not width or len(vector) != width or not np.isfinite(vector).all():
                raise InputError(f"{path}, line {number}: {word!r} needs {width or 'its'} finite numbers")
            found[tag] = vector
    return found
