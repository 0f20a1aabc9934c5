"""Which photos a view shows, in what order, and which tags complete a typed text."""

import functools
import heapq
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from d2ia_tf.errors import InputError
from d2ia_tf.review.library import Library
from d2ia_tf.review.photo import Photo
from d2ia_tf.semantics.names import leaf_of, tag_key

_PHRASE_MATCHES = 600
_COMPLETIONS = 8
Closest = Callable[[Sequence[Path], str | Path], Iterable[tuple[Path, float]]]


def find(library: Library, view: str, text: str, closest: Closest) -> dict[str, Any]:
    """The ids of a view's photos. It is `partial` while photos that may join it await the model."""
    partial = library.waiting_count > 0 and view in ("tag", "search", "phrase")
    match view:
        case "all":
            photos = library.photos
        case "checked":
            photos = [photo for photo in library.photos if photo.example.is_reviewed]
        case "open":
            photos = _to_check(library)
        case "tag":
            text = library.spelling(text)
            photos = _least_certain_first(library, text)
        case "search":
            photos = _tagged(library, text)
        case "phrase":
            photos = _most_like(library, text, closest)
        case _:
            raise InputError(f"there is no view named {view!r}")
    return {"ids": [photo.id for photo in photos], "tag": text, "partial": partial}


def completions(library: Library, text: str) -> list[dict[str, Any]]:
    """Tags with a word that starts with `text`: the person's own first, and among those the exact one."""
    own, typed = library.own_tags(), tag_key(text)

    def fits(tag: str) -> bool:
        return bool(typed) and f" {typed}".replace("|", " ") in f" {tag_key(tag)}".replace("|", " ")

    def rank(tag: str) -> tuple[bool, ...]:
        leaf = tag_key(leaf_of(tag))
        return tag not in own, leaf != typed, not leaf.startswith(typed)

    known = [tag for tag in library.model_tags if fits(tag) and not own.meant_by(tag)]
    found = sorted([*filter(fits, own), *sorted(known, key=len)], key=rank)
    return [{"tag": tag, "own": tag in own} for tag in found[:_COMPLETIONS]]


def _to_check(library: Library) -> list[Photo]:
    def awaits(photo: Photo) -> bool:
        return bool(photo.open) or not (photo.example.teaches or photo.picture_fault) or photo.scores is None

    return sorted(
        filter(awaits, library.photos), key=lambda photo: (photo.example.is_reviewed, photo.example.teaches)
    )


def _least_certain_first(library: Library, tag: str) -> list[Photo]:
    """A suggestion that came from a sidecar has no score, and so is the least certain."""
    scores = {photo: its[tag] or 0.0 for photo in library.photos if tag in (its := photo.open)}
    return sorted(scores, key=scores.__getitem__)


def _tagged(library: Library, wanted: str) -> list[Photo]:
    @functools.cache
    def matches(tag: str) -> bool:
        """Whole names only, from any level of its path: `man` finds `People|Man|Tom`, and not `woman`."""
        return f"|{tag_key(wanted)}|" in f"|{tag_key(tag)}|"

    certainty: dict[Photo, float] = {}
    for photo in library.photos:
        if any(map(matches, photo.example.tags)):
            certainty[photo] = math.inf
        elif scores := [score or 0.0 for tag, score in photo.open.items() if matches(tag)]:
            certainty[photo] = max(scores)
    return sorted(certainty, key=certainty.__getitem__, reverse=True)


def _most_like(library: Library, wanted: str | Path, closest: Closest) -> list[Photo]:
    seen = {photo.path: photo for photo in library.photos if photo.scores is not None}
    best = heapq.nlargest(_PHRASE_MATCHES, closest(list(seen), wanted), key=lambda pair: pair[1])
    return [seen[path] for path, _ in best]
