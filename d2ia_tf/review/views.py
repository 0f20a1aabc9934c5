"""Which photos a view shows, in what order, and which tags complete a typed text."""

import functools
import heapq
import math
import re
from pathlib import Path
from typing import Any

from d2ia_tf.errors import InputError
from d2ia_tf.review.library import Library
from d2ia_tf.review.photo import Photo
from d2ia_tf.review.worker import Worker
from d2ia_tf.semantics.names import leaf_of, tag_key

_PHRASE_MATCHES = 600
_COMPLETIONS = 8
_LOADING = "The model is still loading. The search starts by itself once it is ready."


def find(library: Library, worker: Worker, view: str, text: str, folder: str = "") -> dict[str, Any]:
    """A view's photos, within a subfolder. It is `partial` while photos that may join it await the model."""
    photos = (
        [each for each in library.photos if library.subfolder(each).startswith(folder)]
        if folder
        else library.photos
    )
    if view == "search" and not (tags := _known_tags(library, text)):
        view = "phrase"
    partial, note = library.waiting_count > 0 and view not in ("all", "open", "checked"), None
    match view:
        case "all":
            pass
        case "checked":
            photos = [photo for photo in photos if photo.state != "open"]
        case "open" | "news":
            photos = [photo for photo in photos if photo.state == view]
            photos.sort(key=lambda photo: (photo.example.is_reviewed, photo.example.teaches))
        case "tag":
            text = library.spelling(text)
            photos = _least_certain_first(photos, text)
        case "search":
            photos = _tagged(photos, tags)
        case "phrase" | "like" if worker.is_loading:
            photos, note = [], _LOADING
        case "phrase" | "like":
            photos = _most_like(
                photos, text if view == "phrase" else library.file_of(library.photo(text)), worker
            )
        case _:
            raise InputError(f"there is no view named {view!r}")
    return {
        "view": view,
        "ids": [photo.id for photo in photos],
        "tag": text,
        "partial": partial,
        "note": note,
    }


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


def _known_tags(library: Library, text: str) -> list[str]:
    """The tags that `text` is, or lists with commas. Nothing, if one of them is on no photo."""
    paths = "".join(f"|{tag_key(tag)}|\n" for tag in library.tags_in_use())
    listed = [quoted or plain for quoted, plain in re.findall(r'\s*"([^"]*)"|([^,;，、]+)', text)]
    readings = [text], list(filter(tag_key, listed))
    return next((tags for tags in readings if all(f"|{tag_key(tag)}|" in paths for tag in tags)), [])


def _least_certain_first(photos: list[Photo], tag: str) -> list[Photo]:
    """A suggestion that came from a sidecar has no score, and so is the least certain."""
    scores = {
        photo: its[tag] or 0.0 for photo in photos if tag in (its := photo.open) and photo.state == "open"
    }
    return sorted(scores, key=scores.__getitem__)


def _tagged(photos: list[Photo], tags: list[str]) -> list[Photo]:
    """Those that have all the `tags`, or suggestions of them, by how certain the least certain one is."""

    @functools.cache
    def matches(wanted: str, tag: str) -> bool:
        """Whole names only, from any level of its path: `man` finds `People|Man|Tom`, and not `woman`."""
        return f"|{tag_key(wanted)}|" in f"|{tag_key(tag)}|"

    def certainty(photo: Photo, wanted: str) -> float:
        if any(matches(wanted, tag) for tag in photo.example.tags):
            return math.inf
        return max((score or 0.0 for tag, score in photo.open.items() if matches(wanted, tag)), default=-1)

    least = {photo: min(certainty(photo, wanted) for wanted in tags) for photo in photos}
    return sorted((photo for photo in photos if least[photo] >= 0), key=least.__getitem__, reverse=True)


def _most_like(photos: list[Photo], wanted: str | Path, worker: Worker) -> list[Photo]:
    by_path = {photo.path: photo for photo in photos}
    best = heapq.nlargest(_PHRASE_MATCHES, worker.closest(list(by_path), wanted), key=lambda pair: pair[1])
    return [by_path[path] for path, _ in best]
