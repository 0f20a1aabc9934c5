"""A study's folder: the page that raters get, and the key that they do not."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tqdm import tqdm

from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.research.study import answers as study_answers
from d2ia_tf.research.study.comparisons import SIDES, Study
from d2ia_tf.runtime.printing.pages import embedded_photo, templates_of, whole_page

KEY_NAME = "study.json"
PAGE_NAME = "study.html"
_PHOTO_SIDE = 720


def write_study(study: Study, folder: PathLike, photos: Mapping[str, Path] | None) -> None:
    """Without `photos`, by image name, only the key is written. Writing a study again adds its page."""
    key, page_path = Path(folder) / KEY_NAME, Path(folder) / PAGE_NAME
    # Answers say only "left" or "right", so replacing their key would lose every rater's work.
    holds_another = Study.load(key).id != study.id if key.exists() else page_path.exists()
    if holds_another:
        raise InputError(f"{folder}: already holds another study; choose a new folder")
    if photos is None:
        study.save(key)
        return
    with whole_page(page_path, photos.values()) as page:
        page.writelines(_page(study, photos))
        study.save(key, photos.values())  # before the page lands, so that no page exists without its key


def read_study(folder: PathLike) -> Study:
    key = Path(folder) / KEY_NAME
    if not key.exists():
        raise InputError(f"{folder}: holds no study (there is no {KEY_NAME} in it)")
    return Study.load(key)


def _page(study: Study, photos: Mapping[str, Path]) -> Iterator[str]:
    questions = (
        (
            embedded_photo(photos[question.image], _PHOTO_SIDE),
            *(question.shown_on(side) for side in SIDES),
        )
        for question in tqdm(study.questions, "photos", unit="photo", disable=None, leave=False)
    )
    return (
        templates_of("d2ia_tf.research.study")
        .get_template("study.html")
        .generate(
            study_id=study.id,
            kind=study_answers.KIND,
            format=study_answers.FORMAT,
            synthetic=study.synthetic,
            count=len(study.questions),
            questions=questions,
        )
    )
