"""Reads tag vectors from a GloVe text file."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.semantics.names import clean_tag, leaf_of


def read_tag_vectors(path: PathLike, tags: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Returns vectors [tags, width], and the tags that the file lacks.

    Such a tag gets the mean of its words' vectors, or zeros if none of them is there.
    """
    names = [clean_tag(leaf_of(tag)) for tag in tags]
    words = {name: re.findall(r"\w+", name.replace("_", " ")) for name in names}
    found = _read_words(path, set(names).union(*words.values()))
    if not found:
        raise InputError(f"{path}: has a vector for none of the tags; each line is a word and its numbers")
    vectors = np.zeros((len(tags), len(next(iter(found.values())))))
    for vector, name in zip(vectors, names, strict=True):
        if known := [found[word] for word in ([name] if name in found else words[name]) if word in found]:
            vector[:] = np.mean(known, axis=0)
    return vectors, [tag for tag, name in zip(tags, names, strict=True) if name not in found]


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
