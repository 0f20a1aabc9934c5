"""The slow work behind the page: reading keywords, loading the model, suggesting and learning."""

import dataclasses
import itertools
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from d2ia_tf.errors import InputError
from d2ia_tf.review.library import Library
from d2ia_tf.review.photo import Photo
from d2ia_tf.review.suggester import Suggester
from d2ia_tf.semantics.names import TagSet

# New photos take a hundred times as long as cached ones, so a batch's size follows the last one's speed.
_BATCH_SIZES = (8, 256)
_BATCH_SECONDS = 1.5
_log = logging.getLogger(__name__)


class Worker:
    """Runs while it is entered as a context."""

    def __init__(self, library: Library, load: Callable[[], Suggester]) -> None:
        self._library, self._load = library, load
        self._suggester: Suggester | None = None
        self._preferred: Sequence[Photo] = ()
        self._judged = TagSet()  # keywords that the model has told from people's names
        self._woken, self._learning, self._going_back, self._stopping = (threading.Event() for _ in range(4))
        self._reader = threading.Thread(target=self._read, name="d2ia keywords", daemon=True)
        self._thinker = threading.Thread(target=self._think, name="d2ia model", daemon=True)
        self._activity, self._error = "Loading the model…", ""
        self._lesson: dict[str, Any] | None = None

    def __enter__(self) -> Self:
        self._reader.start()
        self._thinker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._woken.set()
        self._reader.join()
        # A thread that is still inside TensorFlow when Python exits can abort the process.
        self._thinker.join(timeout=20)

    def status(self) -> dict[str, Any]:
        state = {"activity": self._activity, "error": self._error, "lesson": self._lesson}
        return state | {"can_go_back": self._can_go_back}

    def prefer(self, photos: Sequence[Photo]) -> None:
        """These are on the screen, so they get their suggestions first."""
        self._preferred = photos
        self._woken.set()

    def learn(self) -> None:
        if self._error and not self._suggester:
            raise InputError(self._error)
        self._learning.set()
        self._woken.set()

    def go_back(self) -> None:
        if not self._can_go_back:
            raise InputError("Nothing that was learned in this folder is in use.")
        self._going_back.set()
        self._woken.set()

    @property
    def _can_go_back(self) -> bool:
        return bool(self._suggester and self._suggester.can_go_back)

    @property
    def is_loading(self) -> bool:
        return self._suggester is None and not self._error

    def closest(self, photos: Sequence[Path], wanted: str | Path) -> Iterable[tuple[Path, float]]:
        if self._suggester is None:
            raise InputError(self._error)
        return self._suggester.closest(photos, wanted)

    def _read(self) -> None:
        for photo in itertools.takewhile(lambda _: not self._stopping.is_set(), self._library.photos):
            self._library.read(photo)
        self._library.adopt_own_spellings()
        self._woken.set()

    def _think(self) -> None:
        with self._reporting():
            self._suggester = self._load()
            self._library.change_model(self._suggester.tags, learned=False)
        size = _BATCH_SIZES[0]
        while self._suggester and not self._stopping.is_set():
            self._woken.clear()
            if unjudged := self._library.respellings() - self._judged:
                self._judged |= unjudged
                with self._reporting():
                    self._library.adopt_own_spellings(self._suggester.people_among(list(unjudged)))
            elif self._learning.is_set():
                self._learn(self._suggester)
            elif self._going_back.is_set():
                self._go_back(self._suggester)
            elif not self._error and (batch := self._library.waiting(self._preferred, size)):
                started = time.monotonic()
                with self._reporting():
                    self._suggest(self._suggester, batch)
                fitting = len(batch) * _BATCH_SECONDS / max(time.monotonic() - started, 1e-3)
                size = int(np.clip(min(fitting, 2 * size), *_BATCH_SIZES))
            else:
                self._activity = ""
                self._woken.wait()

    def _suggest(self, suggester: Suggester, batch: list[Photo]) -> None:
        self._activity = f"Suggesting: {self._library.waiting_count:,} photos to go"
        self._library.take(batch, list(suggester.suggest([photo.path for photo in batch])))

    def _learn(self, suggester: Suggester) -> None:
        def progress(done: int, total: int) -> None:
            if self._stopping.is_set():
                raise InputError("the review was stopped")
            self._activity = f"Learning: {done:,} of {total:,} photos read…"

        self._activity = "Learning…"
        self._reader.join()
        self._learning.clear()
        lesson: dict[str, Any] = {"id": uuid.uuid4().hex, "title": "Nothing was learned", "tags": []}
        try:
            account = suggester.learn(self._library.examples(), progress)
        except Exception as error:
            lesson["summary"] = _message(error)
        else:
            self._error = ""
            self._library.change_model(suggester.tags, learned=True)
            rows = [dataclasses.asdict(row) for row in account.tags if row.examples]
            lesson |= {"title": "Learned", "summary": account.summary(), "tags": rows}
        self._lesson = lesson

    def _go_back(self, suggester: Suggester) -> None:
        self._going_back.clear()
        # A second click may have come during the first, and must not delete a model that is not in use.
        if not suggester.can_go_back:
            return
        with self._reporting():
            suggester.go_back()
            self._library.change_model(suggester.tags, learned=suggester.can_go_back)
            summary = "The suggestions are as before the last learning. Your decisions are unchanged."
            self._lesson = {"id": uuid.uuid4().hex, "title": "Went back", "summary": summary, "tags": []}

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """The person can go on deciding without a model, so its failure is shown and ends nothing."""
        try:
            yield
        except Exception as error:
            self._activity, self._error = "", f"No suggestions: {_message(error)}"
            _log.error("%s", self._error)


def _message(error: Exception) -> str:
    if not isinstance(error, InputError):
        _log.error("The model failed.", exc_info=error)
    return str(error) or type(error).__name__
