"""The page makes no decision that the person did not make, however fast they are and however slow it is."""

import random
import threading
import time

import pytest
from playwright.sync_api import expect

from d2ia_tf.photos.keywords import read_keywords
from tests.review.browsing import press, saved
from tests.review.stand_in import draw_photos
from tests.review.test_app import give_keyword

NOTHING = (set(), set())


@pytest.fixture
def page(review, visit):
    return visit(review)


def test_tab_then_enter_adds_the_typed_tag(page, photos):
    page.keyboard.type("akite")
    press(page, "Tab", "Enter")
    assert saved(page, photos / "a.png") == ({"kite"}, set())


def test_the_end_of_learning_takes_no_focus(page, review, photos):
    page.keyboard.type("1aS")
    assert saved(page, photos / "a.png") == ({"dog"}, set())
    review.learn()
    expect(page.locator("#account-title")).to_have_text("Learned")
    page.keyboard.type("ummer\n")
    assert saved(page, photos / "a.png") == ({"dog", "Summer"}, set())


def test_typing_goes_on_after_a_click_elsewhere(page, photos):
    page.keyboard.type("aRe")
    page.locator(".name").nth(2).click()
    page.keyboard.type("x 1\n")
    assert [saved(page, photos / name) for name in ("a.png", "c.png")] == [({"Rex 1"}, set()), NOTHING]


@pytest.mark.parametrize("pause", [0, 250])
def test_a_double_click_accepts_one_page(tmp_path, start, visit, pause):
    colours = {f"{number:02}.png": (250 - 3 * number, 0, 0) for number in range(62)}
    page = visit(start(draw_photos(tmp_path, colours)), "#view=tag&text=dog")
    page.locator("#accept-page").dblclick(delay=pause / 2)
    expect(page.locator(".name")).to_have_text(["01.png", "00.png"])
    assert [saved(page, tmp_path / name) for name in ("02.png", "01.png")] == [({"dog"}, set()), NOTHING]
    page.locator(".previous").last.click()
    expect(page.locator(".chip.accepted")).to_have_count(60)


def test_numbers_stay_while_the_photo_is_open(page, photos):
    press(page, "Shift+Digit1")
    assert saved(page, photos / "a.png") == (set(), {"dog"})
    expect(page.locator(".unsaved")).to_have_count(0)
    press(page, "Shift+Digit2")
    assert saved(page, photos / "a.png") == (set(), {"dog", "man"})


def test_undo_after_a_reload_shows_what_it_undid_and_can_be_redone(page, photos):
    press(page, "Enter")
    assert saved(page, photos / "a.png") == ({"dog", "man"}, set())
    page.reload()
    expect(page.locator(".current .name")).to_have_text("b.png")
    press(page, "u")
    expect(page.locator("#saved")).to_have_text("Undid: accepted dog, man on a.png")
    expect(page.locator(".current .name")).to_have_text("a.png")
    assert saved(page, photos / "a.png") == NOTHING
    press(page, "Shift+U")
    assert saved(page, photos / "a.png") == ({"dog", "man"}, set())


def test_what_was_typed_is_filed_unless_a_completion_is_chosen(photos, start, visit):
    give_keyword(photos / "c.png", "People|Family|Rose")
    page = visit(start(photos))
    for keys in (["Enter", "ArrowRight"], ["ArrowDown", "Enter"]):
        page.keyboard.type("arose")
        expect(page.locator(".option span").first).to_have_text("People|Family|Rose")
        press(page, *keys)
    assert [saved(page, photos / name)[0] for name in ("a.png", "b.png")] == [
        {"rose"},
        {"People|Family|Rose"},
    ]


def test_a_removed_typo_is_just_gone(page, photos):
    page.keyboard.type("adgo\n")
    assert saved(page, photos / "a.png") == ({"dgo"}, set())
    page.get_by_label("Remove dgo").click()
    assert saved(page, photos / "a.png") == NOTHING and not read_keywords(photos / "a.png").assigned
    expect(page.locator(".current .chip")).to_have_count(2)


def test_commas_divide_tags_but_for_those_in_quotes(page, photos):
    page.keyboard.type('adog, beach, "Bern, old town"\n')
    assert saved(page, photos / "a.png") == ({"dog", "beach", "Bern, old town"}, set())


def test_a_decision_waits_for_a_stopped_server(page, review, photos):
    review.server.stop()
    press(page, "Digit1")
    expect(page.locator("#saved")).to_have_text("1 step not saved yet")
    expect(page.locator(".unsaved bdi")).to_have_text("dog")
    review.server.start()
    assert saved(page, photos / "a.png") == ({"dog"}, set())
    expect(page.locator("#trouble")).to_be_hidden()


def test_keys_that_are_pressed_while_a_view_loads_decide_nothing(page, review, photos):
    answers = threading.Event()
    review.server.delay = lambda path: path.endswith("/view") and answers.wait(20)
    press(page, "t", "Enter", "x", "Digit1")
    answers.set()
    expect(page.locator("#subtitle")).to_contain_text("least certain first")
    assert not list(photos.rglob("*.xmp"))


class Model:
    """The page, for a folder of red photos. Each has a list of tags, and each tag a verdict."""

    def __init__(self, count):
        self.photos = [{"dog": "open", "man": "open"} for _ in range(count)]
        self.place, self.done, self.undone = 0, [], []

    @property
    def current(self):
        return self.photos[self.place]

    def is_shown(self, tag):
        return tag in ("dog", "man") or self.current[tag] != "open"

    def decide(self, verdicts):
        if verdicts:
            self.done.append((self.place, {tag: self.current.get(tag, "open") for tag in verdicts}, verdicts))
            self.undone = []
            self.current.update(verdicts)

    def toggle(self, number, verdict):
        for tag in filter(self.is_shown, list(self.current)[number - 1 : number]):
            takes_back = self.current[tag] == verdict or tag not in ("dog", "man")
            self.decide({tag: "open" if takes_back else verdict})

    def rest(self, verdict):
        self.decide({tag: verdict for tag in ("dog", "man") if self.current[tag] == "open"})
        self.move(1)

    def move(self, steps):
        self.place = min(max(self.place + steps, 0), len(self.photos) - 1)

    def travel(self, source, target, side):
        if source:
            target.append(step := source.pop())
            self.place = step[0]
            self.current.update(step[side])


@pytest.mark.parametrize("seed", [0])
def test_a_random_walk_ends_with_the_decisions_of_a_simple_model(tmp_path, start, visit, seed):
    names = [f"{number}.png" for number in range(8)]
    review = start(draw_photos(tmp_path, dict.fromkeys(names, (200, 0, 0))))
    page, model, walk, slowness = visit(review), Model(len(names)), random.Random(seed), random.Random(seed)
    review.server.delay = lambda _: time.sleep(slowness.choice([0, 0, 0.02, 0.2]))
    keys = {
        "Enter": lambda: model.rest("accepted"),
        "x": lambda: model.rest("rejected"),
        "ArrowLeft": lambda: model.move(-1),
        "ArrowRight": lambda: model.move(1),
        "u": lambda: model.travel(model.done, model.undone, 1),
        "Shift+U": lambda: model.travel(model.undone, model.done, 2),
    }
    for step in range(120):
        act, number = walk.choice([*keys, "ArrowLeft", "digit", "digit", "click", "type"]), walk.randint(1, 3)
        verdict = walk.choice(["accepted", "rejected"])
        if act in keys:
            press(page, act)
            keys[act]()
        elif act == "digit":
            press(page, f"{'Shift+' * (verdict == 'rejected')}Digit{number}")
            model.toggle(number, verdict)
        elif act == "click":
            model.place, number = walk.randrange(len(names)), min(number, 2)
            chip = page.locator(".card").nth(model.place).locator(".chip").nth(number - 1)
            chip.locator(".yes" if verdict == "accepted" else ".no").click()
            model.toggle(number, verdict)
        else:
            page.keyboard.type(f"aux {step}")  # each of these letters is also a command
            press(page, *["Tab"] * (number == 1), "Enter")
            model.decide({f"ux {step}": "accepted"})
    for name, tags in zip(names, model.photos, strict=True):
        expected = ({tag for tag in tags if tags[tag] == verdict} for verdict in ("accepted", "rejected"))
        assert saved(page, tmp_path / name) == tuple(expected), name
