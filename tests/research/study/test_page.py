import shutil
from dataclasses import replace

import pytest

from d2ia_tf.errors import InputError
from d2ia_tf.research.study.answers import read_answers
from d2ia_tf.research.study.comparisons import Question, Study
from d2ia_tf.research.study.page import read_study, write_study
from d2ia_tf.research.study.tally import tally_study


@pytest.fixture
def study(noise_photo):
    """The first model says "tiger" and the second "boat"; F1 prefers the second on the last image only."""
    sets = [[["grass", "tiger"], ["cat"]], [["boat"], ["sea", "sky"]]]
    questions = [
        Question(noise_photo.name, sets, f1, left)
        for f1, left in [([0.9, 0.3], 0), ([0.9, 0.3], 1), ([0.9, 0.3], 1), ([0.3, 0.9], 0)]
    ]
    return Study("zoo", "c0ffee", False, ["first-model", "second-model"], 3, 0, 10, 4, questions)


def write(study, folder, photo_folder):
    write_study(study, folder, {each.image: photo_folder / each.image for each in study.questions})


@pytest.fixture
def page(study, tmp_path, tab):
    write(study, tmp_path / "study", tmp_path)
    tab.goto((tmp_path / "study/study.html").as_uri())
    return tab


def sit_down(page, name):
    page.locator("#name").press_sequentially(name)
    page.keyboard.press("Enter")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def download(page, folder):
    with page.expect_download() as started:
        press(page, "d")
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def side_with(page, tag):
    return page.locator(".choice:visible", has_text=tag).get_attribute("value")


def test_keyboard_answers_are_downloaded_and_tallied_for_the_model_that_was_shown(page, tmp_path):
    files = []
    for name, liked in [("sd", "tiger"), ("Zoë/2", "tiger"), ("r3", "boat")]:
        sit_down(page, name)
        for _ in range(4):
            press(page, f"Arrow{side_with(page, liked).title()}")
        assert page.inner_text("#summary") == "You answered 4 of 4"
        files.append(download(page, tmp_path))
        page.click("#leave")
    study = read_study(tmp_path / "study")
    human = tally_study(study, read_answers(files, study)).human
    assert (human.wins, human.consistent, human.consistency) == ([4, 0], [3, 0], 75)
    assert [(r.rater, r.wins) for r in human.raters] == [("sd", [4, 0]), ("Zoë/2", [4, 0]), ("r3", [0, 4])]


def test_a_rater_can_skip_go_back_and_reload(page, study, tmp_path):
    sit_down(page, "r1")
    press(page, "Backspace", "ArrowLeft", "s", "ArrowLeft", "Backspace")
    page.reload()
    assert page.inner_text("#place") == "Image 3 of 4"
    assert page.locator(".choice[aria-pressed=true]:visible").get_attribute("value") == "left"
    press(page, "ArrowRight", "ArrowRight", "ArrowLeft")
    assert read_answers([download(page, tmp_path)], study)[0].sides == {0: "left", 2: "right", 3: "right"}
    page.click("#resume")
    assert page.inner_text("#place") == "Image 2 of 4"
    page.click("#leave")
    sit_down(page, "R1")
    page.locator(".choice:visible").first.click()
    assert page.locator("#progress").get_attribute("value") == "4"


def test_an_answer_leads_to_the_next_unanswered_image(page):
    sit_down(page, "r1")
    press(page, "s", "ArrowLeft", "s", "ArrowLeft")
    page.click("#resume")
    press(page, "ArrowLeft")
    assert page.inner_text("#place") == "Image 3 of 4"
    press(page, "ArrowLeft")
    assert page.inner_text("#place") == "End"


@pytest.mark.parametrize(("width", "height"), [(360, 640), (667, 375)])
def test_a_question_fits_a_phone(study, tmp_path, tab, width, height):
    tags = ["buildings", "close-up", "formation", "mountain", "people", "sculpture", "sky", "town", "water"]
    write(
        replace(study, questions=[replace(study.questions[0], sets=[[tags]] * 2)]), tmp_path / "s", tmp_path
    )
    tab.set_viewport_size({"width": width, "height": height})
    tab.goto((tmp_path / "s/study.html").as_uri())
    sit_down(tab, "a rater with a long name")
    size = tab.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
    assert size == [width, height]


def test_a_held_key_or_a_double_click_answers_once(page):
    sit_down(page, "r1")
    for _ in range(3):
        page.keyboard.down("ArrowLeft")
    page.locator(".choice:visible").first.dblclick()
    assert page.inner_text("#place") == "Image 3 of 4"


def test_two_tabs_keep_each_others_answers(page, study, tmp_path):
    sit_down(page, "r1")
    press(page, "s")
    other = page.context.new_page()
    other.goto(page.url)
    press(other, "Backspace", "ArrowRight")
    page.wait_for_function("() => Object.values(localStorage).some(text => text.includes('right'))")
    press(page, "ArrowLeft")
    assert read_answers([download(page, tmp_path)], study)[0].sides == {0: "right", 1: "left"}


def test_without_storage_the_page_warns_and_still_works(page, study, tmp_path):
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error(); }})")
    page.reload()
    sit_down(page, "r1")
    press(page, "ArrowRight", "ArrowLeft")
    assert page.is_visible("#unsaved")
    assert read_answers([download(page, tmp_path)], study)[0].sides == {0: "right", 1: "left"}


def test_names_stay_text(study, awkward_names, noise_photo, tmp_path, tab):
    name = "=1+1 50%_& 'b'.jpg"
    shutil.copy(noise_photo, tmp_path / name)
    study = replace(study, questions=[Question(name, [[awkward_names], [["sky"]]], [0.9, 0.3], 0)])
    write(study, tmp_path / "study", tmp_path)
    tab.goto((tmp_path / "study/study.html").as_uri())
    sit_down(tab, "<b>")
    assert tab.locator(".tag").all_inner_texts() == [*sorted(awkward_names), "sky"]
    assert tab.inner_text("#rater") == "<b>"
    assert tab.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 720
    assert tab.locator("b").count() == 0


def test_the_page_is_the_same_whichever_model_made_which_set_and_however_it_was_grouped(study, tmp_path):
    regrouped = [[["sky", "sea", "boat"]] * 3, [["tiger"], ["cat", "tiger"], ["grass"]]]
    questions = [Question(q.image, regrouped, [0.4, 0.7], 1 - q.left) for q in study.questions]
    swapped = replace(study, models=["x", "y"], seed=5, questions=questions)
    pages = []
    for each in (study, swapped):
        write(each, tmp_path / each.id, tmp_path)
        pages.append((tmp_path / each.id / "study.html").read_text(encoding="utf-8").replace(each.id, ""))
    assert pages[0] == pages[1]


def test_a_study_can_gain_its_page_but_is_never_replaced(study, tmp_path):
    folder = tmp_path / "study"
    write_study(study, folder, None)
    assert [path.name for path in folder.iterdir()] == ["study.json"]
    write(study, folder, tmp_path)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(InputError, match="already holds another study"):
        write(replace(study, questions=study.questions[::-1]), folder, tmp_path)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    (folder / "study.json").unlink()
    with pytest.raises(InputError, match="already holds another study"):
        write(study, folder, tmp_path)
    with pytest.raises(InputError, match="holds no study"):
        read_study(folder)


def test_a_missing_photo_is_named_and_nothing_is_written(study, tmp_path):
    study.questions.append(replace(study.questions[0], image="gone.jpg"))
    with pytest.raises(InputError, match="gone.jpg: no such file"):
        write(study, tmp_path / "study", tmp_path)
    assert list((tmp_path / "study").glob("*")) == []
