"""A tagger as the page's suggester. It loads TensorFlow only to learn, or to convert a model."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from d2ia_tf.backbones.quiet import without_stderr
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.learning.examples import Example
from d2ia_tf.learning.report import ValidationReport
from d2ia_tf.models.person_names import filed_as_people
from d2ia_tf.runtime import folder_model
from d2ia_tf.runtime.opening import StoredTagger, open_model
from d2ia_tf.runtime.records import Request
from d2ia_tf.runtime.search import Search
from d2ia_tf.runtime.shipped import EVERYDAY
from d2ia_tf.runtime.streaming import stream_records


class ModelSuggester:
    """Suggests the union of the subsets that `tag` gives. What it learns is kept in the `folder`."""

    def __init__(
        self, folder: Path, model: PathLike | None, backbone: PathLike | None, language: str | None = None
    ) -> None:
        self._language = language
        self._folder, self._given, self._request = folder, model, Request(backbone=backbone)
        self._open()

    @property
    def tags(self) -> Sequence[str]:
        return self._model.spec.tags

    @property
    def can_go_back(self) -> bool:
        return folder_model.is_kept_in(self._folder, Path(self._in_use))

    def suggest(self, photos: Sequence[Path]) -> Iterator[dict[str, float] | InputError]:
        errors: deque[InputError] = deque()
        records = stream_records(self._model, iter(photos), self._request, errors.append)
        scores = {record["image"]: record["scores"] for record in records}
        return (scores[str(photo)] if str(photo) in scores else errors.popleft() for photo in photos)

    def closest(self, photos: Sequence[Path], wanted: str | Path) -> Iterator[tuple[Path, float]]:
        source = self._model.spec.feature_source
        if source is None or source.regions == 1:
            raise InputError("This model cannot search by likeness. Learn once (L), and then it can.")
        search = Search(source, self._request.backbone)
        return search.scores(photos, wanted, on_error=lambda _: None, embed_new=False)

    def people_among(self, tags: Sequence[str]) -> list[str]:
        source = self._model.spec.feature_source
        return filed_as_people(source, tags) if source and source.regions > 1 else []

    def learn(self, examples: Sequence[Example], progress: Callable[[int, int], None]) -> ValidationReport:
        if not (photos := [example.photo for example in examples if example.teaches]):
            raise InputError("There is nothing to learn from yet: accept or reject some tags first.")
        with without_stderr():
            from d2ia_tf.learning.folder import teach  # the door to TensorFlow

        def counted(chosen: Sequence[Example]) -> Iterator[Example]:
            for done, example in enumerate(chosen):
                progress(done, len(chosen))
                yield example

        learned = teach(self._stored(self._in_use).load(), examples, self._request.backbone, counted)
        learned.save(folder_model.next_model(self._folder, self._in_use), readable_as=photos)
        folder_model.drop_oldest(self._folder)
        self._open()
        return ValidationReport.from_config(learned.about["account"])

    def go_back(self) -> None:
        folder_model.go_back(self._folder)
        self._open()

    def _stored(self, model: PathLike) -> StoredTagger:
        return StoredTagger(
            model, None if folder_model.is_kept_in(self._folder, Path(model)) else self._language
        )

    def _open(self) -> None:
        if self._given is None:
            in_use: PathLike = folder_model.model_for([self._folder]) or EVERYDAY
        else:
            in_use = folder_model.current_model(self._folder, self._given) or self._given
        model = open_model(self._stored(in_use), self._request)
        if model.spec.feature_source is None:
            raise InputError("this model was trained on given features, and cannot tag photos")
        self._in_use, self._model = in_use, model
