"""The folder under review. The sidecars are the only record of decisions; this is an index of them."""

import hashlib
import itertools
import logging
import os
import sys
import threading
import uuid
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from d2ia_tf.errors import InputError
from d2ia_tf.learning.examples import Example, read_example
from d2ia_tf.photos.finding import Patterns, find_photos
from d2ia_tf.photos.sidecar_files import existing_sidecars
from d2ia_tf.photos.sidecars import SidecarWriter
from d2ia_tf.photos.twins import twins_of
from d2ia_tf.review.photo import VERDICTS, Photo
from d2ia_tf.semantics.names import TagSet, is_path, lineage, may_be_same, tidy_tag

MAX_TAG_LENGTH = 200
_LISTED_TAGS = 100
_log = logging.getLogger(__name__)


class Library:
    """Any thread may call any method."""

    def __init__(self, folder: Path, writer: SidecarWriter, skip: Patterns = ()) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        self.folder, self._writer = folder.resolve(), writer
        self.title = _readable(self.folder.name or str(self.folder))
        self.photos = [Photo(_id(path), place, Example(path)) for place, path in enumerate(self._find(skip))]
        if not self.photos:
            raise InputError(f"{folder}: holds no photos")
        self.model_tags = TagSet()
        self.waiting_count = len(self.photos)
        self._by_id = {photo.id: photo for photo in self.photos}
        self._lock = threading.RLock()
        self._own_counts: Counter[str] = Counter()
        self._open_counts: Counter[str] = Counter()
        self._own, self._superseded = TagSet(), TagSet()
        self._spellings: dict[str, str] = {}
        self._people = TagSet()
        self._states = Counter(photo.state for photo in self.photos)
        self._revision = self._first_waiting = 0
        self._session = uuid.uuid4().hex

    def photo(self, id: str) -> Photo:
        if id not in self._by_id:
            raise InputError("This photo is not in the folder that is now under review; reload the page.")
        return self._by_id[id]

    def file_of(self, photo: Photo) -> Path:
        """Checked at each use, since a file can be swapped for a link."""
        if not self._holds(photo.path):
            raise InputError(f"{photo.path}: is a link to a file outside the folder")
        return photo.path

    def relative(self, message: str) -> str:
        """A message for the page, with its files named from the folder."""
        return _readable(message.replace(os.path.join(self.folder, ""), ""))  # noqa: PTH118

    def subfolder(self, photo: Photo) -> str:
        """Its path from the folder, with a slash after each name."""
        start = len(os.path.join(self.folder, ""))  # noqa: PTH118
        return _readable(str(photo.path)[start : -len(photo.path.name)]).replace(os.sep, "/")

    def subfolders(self) -> list[str]:
        paths = {self.subfolder(photo) for photo in self.photos}
        return sorted({path[: end + 1] for path in paths for end, mark in enumerate(path) if mark == "/"})

    def status(self) -> dict[str, Any]:
        with self._lock:
            waiting = self._states["open"]
            return {
                "photos": len(self.photos),
                "counts": {
                    "open": waiting,
                    "checked": len(self.photos) - waiting,
                    "news": self._states["news"],
                },
                "waiting": self.waiting_count,
                "revision": f"{self._session}-{self._revision}",
                "tags": [pair for pair in self._open_counts.most_common(_LISTED_TAGS) if pair[1]],
            }

    def own_tags(self) -> TagSet:
        """The person's keywords and their ancestors, the most used first."""
        with self._lock:
            return TagSet(tag for tag, count in self._own_counts.most_common() if count)

    def tags_in_use(self) -> list[str]:
        """The person's keywords, and the suggestions that await a decision."""
        with self._lock:
            return list(self._own_counts + self._open_counts)

    def examples(self) -> list[Example]:
        """Of the photos that teach, and of the others whose embeddings need not be waited for."""
        examples = zip(self.photos, map(self.read, self.photos), strict=True)
        return [example for photo, example in examples if example.teaches or photo.scores is not None]

    def describe(self, photo: Photo) -> dict[str, Any]:
        self.read(photo)
        with self._lock:
            return {
                "id": photo.id,
                "name": _readable(photo.path.relative_to(self.folder).as_posix()),
                "version": None if photo.picture_fault else str(_stamp([photo.path])),
                "keywords": photo.example.keywords,
                "tags": photo.chips(self._superseded, self.spelling),
                "waiting": photo.scores is None,
                "finished": photo.example.finished,
                "error": self.relative(photo.picture_fault or photo.keyword_fault) or None,
            }

    def read(self, photo: Photo) -> Example:
        """Reads the files again only if they have changed, as when a photo manager wrote to them."""
        with photo.turn:
            self._read(photo, photo.stamp)
            return photo.example

    def decide(
        self, photo: Photo, verdicts: Mapping[str, str], if_open: Collection[str] = ()
    ) -> dict[str, str]:
        """Writes the sidecar, and returns the earlier verdict on each tag for which it has changed.

        The tags in `if_open` are decided only if they are suggested for this photo.
        """
        self.file_of(photo)
        with photo.turn:
            self._read(photo, photo.stamp)
            suggested = TagSet(photo.open)
            verdicts = {
                meant: verdict
                for tag, verdict in verdicts.items()
                for meant in (suggested.meant_by(tag) if tag in if_open else [_checked(tag)])
            }
            if not verdicts:
                return {}
            before = {tag: photo.verdict_on(tag) for tag in verdicts}
            accept, reject, undo = (
                [tag for tag, verdict in verdicts.items() if verdict == wanted] for wanted in VERDICTS
            )
            self._writer.decide(
                photo.path, accept, reject, undo, self._is_finished(photo, accept + reject, undo)
            )
            self._read(photo, None)
            changed = {tag: verdict for tag, verdict in before.items() if photo.verdict_on(tag) != verdict}
        self.adopt_own_spellings()
        return changed

    def spelling(self, tag: str) -> str:
        """A model's `dog` is the person's `Animals|Dog`, where that is their only keyword of the name."""
        with self._lock:
            if tag not in self._spellings:
                self._spellings[tag] = self._own_spelling(tag)
            return self._spellings[tag]

    def adopt_own_spellings(self, people: Iterable[str] = ()) -> None:
        """But for those of `people`: a `rose` is never `People|Family|Rose`."""
        with self._lock:
            self._people |= people
            own = self.own_tags() - self._people
            if own == self._own:
                return
            self._own = own
            changed = {tag for tag, spelled in self._spellings.items() if self._own_spelling(tag) != spelled}
            self._spellings = {tag: spelled for tag, spelled in self._spellings.items() if tag not in changed}
            for photo in self.photos if changed else ():
                if not (
                    changed.isdisjoint(photo.scores or ()) and changed.isdisjoint(photo.example.suggested)
                ):
                    self._reopen(photo)

    def respellings(self) -> TagSet:
        """The person's keywords with parents, which now stand for suggestions of another spelling."""
        with self._lock:
            return TagSet(its for tag, its in self._spellings.items() if its != tag and is_path(its))

    def change_model(self, tags: Sequence[str], *, learned: bool) -> None:
        """Drops the earlier model's suggestions. One that has `learned` overrules the sidecars' too."""
        with self._lock:
            self.model_tags = TagSet(tags)
            self._superseded = self.model_tags if learned else TagSet()
            self.waiting_count, self._first_waiting = len(self.photos), 0
            for photo in self.photos:
                photo.scores = None
                self._reopen(photo)

    def waiting(self, preferred: Sequence[Photo], count: int) -> list[Photo]:
        """Up to `count` photos that the model has not seen."""
        photos = self.photos
        with self._lock:
            while self._first_waiting < len(photos) and photos[self._first_waiting].scores is not None:
                self._first_waiting += 1
            rest = (photo for photo in photos[self._first_waiting :] if photo.scores is None)
            first = dict.fromkeys(photo for photo in preferred if photo.scores is None)
            return list(itertools.islice(first or rest, count))

    def take(self, photos: Sequence[Photo], results: Sequence[dict[str, float] | InputError]) -> None:
        for photo, result in zip(photos, results, strict=True):
            with self._lock:
                self.waiting_count -= 1
                if isinstance(result, InputError):
                    photo.scores, photo.picture_fault = {}, str(result)
                else:
                    photo.scores, photo.picture_fault = result, ""
                self._reopen(photo)

    def _find(self, skip: Patterns) -> Iterator[Path]:
        outside = 0
        for path in find_photos([self.folder], skip=skip):
            if self._holds(path):
                yield path
            else:
                outside += 1
        if outside:
            _log.warning("Leaving out %d photos that links bring in from outside the folder.", outside)

    def _holds(self, path: Path) -> bool:
        return os.path.realpath(path).startswith(os.path.join(self.folder, ""))  # noqa: PTH118 (far quicker)

    def _read(self, photo: Photo, unless: int | None) -> None:
        if (
            stamp := _stamp(
                [each for file in twins_of(photo.path) for each in (file, *existing_sidecars(file))]
            )
        ) == unless:
            return
        try:
            example, fault = read_example(photo.path), ""
        except InputError as error:
            example, fault = Example(photo.path), str(error)
        with self._lock, self._recounting(photo):
            photo.example, photo.stamp, photo.keyword_fault = example, stamp, fault
            self._reopen(photo)

    @contextmanager
    def _recounting(self, photo: Photo) -> Iterator[None]:
        def own() -> set[str]:
            return {sys.intern(upper) for tag in photo.example.tags for upper in lineage(tag)}

        self._own_counts.subtract(own())
        yield
        self._own_counts.update(own())

    def _reopen(self, photo: Photo) -> None:
        still_open: dict[str, float | None] = {}
        for tag, score in photo.proposals(self._superseded).items():
            if not photo.is_settled(spelled := self.spelling(tag)):
                still_open.setdefault(spelled, score)
        # The new suggestions for finished photos wait apart.
        self._open_counts.subtract(photo.open.keys() if photo.state == "open" else ())
        self._states[photo.state] -= 1
        photo.open = still_open
        photo.state = photo.state_now()
        self._open_counts.update(photo.open.keys() if photo.state == "open" else ())
        self._states[photo.state] += 1
        self._revision += 1

    def _own_spelling(self, tag: str) -> str:
        meant = self._own.meant_by(tag)
        return meant[0] if len(meant) == 1 else tag

    def _is_finished(self, photo: Photo, decided: list[str], undone: list[str]) -> bool:
        """Once these decisions are made."""
        if TagSet(map(self.spelling, photo.proposals(self._superseded))) & undone:
            return False
        settled = [upper for tag in decided for upper in lineage(tag)]
        is_left = any(not any(may_be_same(tag, other) for other in settled) for tag in photo.open)
        return photo.example.finished or (photo.scores is not None and not is_left)


def _checked(typed: str) -> str:
    if not (tag := tidy_tag(typed)) or len(tag) > MAX_TAG_LENGTH or _readable(tag) != tag:
        raise InputError(f"a tag is text of 1 to {MAX_TAG_LENGTH} characters")
    return tag


def _id(path: Path) -> str:
    """From the whole path, so that a tab left open on another folder cannot decide on a namesake here."""
    return hashlib.blake2b(os.fsencode(path), digest_size=8).hexdigest()


def _stamp(files: Sequence[Path]) -> int:
    try:
        return hash(tuple((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, files)))
    except OSError:
        return 0


def _readable(text: str) -> str:
    """A file's name need not be valid Unicode."""
    return text.encode(errors="replace").decode()
