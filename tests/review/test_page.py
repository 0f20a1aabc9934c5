"""The page's main flows in a real browser."""

import pytest
from playwright.sync_api import expect

import d2ia_tf
from d2ia_tf.review.model import ModelSuggester
from tests.drawn_library import draw_library
from tests.review.browsing import press, saved
from tests.review.stand_in import COLOURS, draw_photos


def test_checking_photos_by_keyboard_with_undo_a_reload_and_a_second_tab(review, visit, photos):
    page, other = visit(review), visit(review)
    assert (
        page.locator(".current > img").evaluate("image => image.decode().then(() => image.naturalWidth)")
        == 48
    )
    press(page, "Shift+Digit2", "Enter", "Digit1", "x", "a")
    page.keyboard.type("se")
    expect(page.locator(".option")).to_have_text(["seatag", "sealtag"])
    press(page, "ArrowDown", "ArrowDown", "Enter", "a")
    page.keyboard.type("Max 1")
    press(page, "Enter")
    assert saved(page, photos / "a.png") == saved(page, photos / "b.png") == ({"dog"}, {"man"})
    assert saved(page, photos / "c.png") == ({"seal", "Max 1"}, set())
    expect(other.locator(".chip.accepted bdi")).to_have_text(["dog", "dog", "seal", "Max 1"])

    page.reload()
    expect(page.locator("#checked")).to_have_text("2 of 4 checked")
    expect(page.locator(".name")).to_have_text(["trip/d.png", "c.png"])
    press(page, "u", "Control+z", "u")
    assert saved(page, photos / "c.png") == (set(), set())
    assert saved(page, photos / "b.png") == ({"dog"}, set())


def test_the_last_learning_can_be_forgotten(photos, review, visit):
    page = visit(review)
    expect(page.locator("#go-back")).to_be_hidden()
    review.decide("a.png", {"dog": "accepted"})
    review.learn()
    expect(page.locator("#account-title")).to_have_text("Learned")
    press(page, "Escape")
    page.locator("#go-back").click()
    expect(page.locator("#account-title")).to_have_text("Went back")
    expect(page.locator("nav a", has_text="learned")).to_have_count(0)


def test_one_tag_at_a_time_over_pages_then_learning_and_searching(tmp_path, start, visit):
    colours = {f"{number:02}.png": (250 - 3 * number, 0, 0) for number in range(62)} | {
        "sea.png": (0, 0, 200)
    }
    page = visit(start(draw_photos(tmp_path, colours)))
    page.locator("nav a", has_text="dog").click()
    expect(page.locator("#subtitle")).to_have_text("62 photos, least certain first")
    expect(page.locator(".current .name")).to_have_text("61.png")
    press(page, "x", "Shift+Enter")
    expect(page.locator(".name")).to_have_text(["01.png", "00.png"])
    assert [saved(page, tmp_path / name) for name in ("61.png", "02.png", "01.png")] == [
        (set(), {"dog"}),
        ({"dog"}, set()),
        (set(), set()),
    ]
    press(page, "Shift+X")
    assert saved(page, tmp_path / "00.png") == (set(), {"dog"})

    press(page, "l")
    expect(page.locator("#account-summary")).to_contain_text("Learned from 62 photos")
    press(page, "Escape")
    expect(page.locator("nav a", has_text="learned")).to_have_text("learned63")
    for text, title in [("woman", "Tagged woman"), ("blue water", "Like “blue water”")]:
        press(page, "/")
        page.keyboard.type(text)
        press(page, "Enter")
        expect(page.locator("#title")).to_have_text(title)
        expect(page.locator(".current .name")).to_have_text("sea.png")
    page.go_back()
    expect(page.locator(".name")).to_have_text(["sea.png"])


def test_names_and_tags_stay_text(tmp_path, start, visit, awkward_names):
    name = "<img src=x onerror=alert(1)>"
    review = start(draw_photos(tmp_path / name, {f"{name}.png": (200, 0, 0)}))
    tags = [tag for tag in awkward_names if "|" not in tag]
    review.decide(f"{name}.png", dict.fromkeys(tags, "accepted"))
    page = visit(review)
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator(".name")).to_have_text(f"{name}.png")
    expect(page.locator(".chip.accepted bdi")).to_have_text(tags)
    press(page, "l")
    expect(page.locator("td:first-child")).to_have_text(tags)
    expect(page.locator("img")).to_have_count(2)  # the icon and the photo


def test_a_decision_that_cannot_be_saved_is_shown_as_not_made(review, visit, photos):
    page = visit(review)
    (photos / "a.png.xmp").write_bytes(b"<x:xmpmeta")
    press(page, "Digit1")
    expect(page.locator("#trouble")).to_contain_text("Not saved")
    expect(page.locator(".chip.accepted")).to_have_count(0)


def test_many_photos_are_selected_and_decided_on_at_once(review, visit, photos):
    page = visit(review)
    page.locator(".card input[type=checkbox]").first.click()
    page.locator(".card > img").nth(2).click(modifiers=["Shift"])
    expect(page.locator("#picked-count")).to_have_text("3 photos selected")
    page.locator("#bulk").fill("dog")
    page.locator("#accept-on-picked").click()  # c.png is blue, and has no such suggestion
    assert [saved(page, photos / name)[0] for name in COLOURS] == [{"dog"}, {"dog"}, set(), set()]
    page.locator("#pick-all").click()
    for text, button in [("Trip, 2026", "#add-to-picked"), ("man", "#reject-on-picked")]:
        page.locator("#bulk").fill(text)
        page.locator(button).click()
    assert saved(page, photos / "trip/d.png") == ({"Trip", "2026"}, {"man"})
    press(page, "u", "u")
    assert [saved(page, photos / name) for name in ("a.png", "c.png")] == [({"dog"}, set()), (set(), set())]


def test_subfolders_several_tags_and_more_like_this(review, visit):
    page = visit(review)
    page.locator(".card", has_text="b.png").get_by_text("Similar").click()
    expect(page.locator("#title")).to_have_text("More like this")
    expect(page.locator(".name").last).to_have_text("c.png")
    press(page, "/")
    page.keyboard.type("dog, man\n")
    expect(page.locator(".name")).to_have_count(3)
    page.locator("#folder").select_option("trip/")
    expect(page.locator(".name")).to_have_text(["trip/d.png"])


def test_a_phone_shows_the_status_and_the_buttons_for_the_rest(review, visit, photos):
    page = visit(review)
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_text("Reject the rest", exact=True).first.click()
    assert saved(page, photos / "a.png") == (set(), {"dog", "man"})
    expect(page.locator("#checked")).to_have_text("1 of 4 checked")
    expect(page.locator("#checked")).to_be_visible()
    expect(page.locator("#saved")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.usefixtures("no_people")
def test_adding_learning_accepting_and_going_back_with_a_real_tagger(tmp_path, start, visit, tiny_siglip):
    draw_library(tmp_path, keyworded=False)
    d2ia_tf.tagger_from_words(["kite"], backbone=tiny_siglip).save(model := tmp_path / "words.keras")
    page = visit(start(tmp_path, lambda: ModelSuggester(tmp_path, model, None)))
    for _ in range(5):  # Every third photo is red.
        page.keyboard.type("aCherry\n")
        press(page, "ArrowRight", "s", "ArrowRight", "s", "ArrowRight")
        page.locator("#bulk").fill("Cherry")
        page.locator("#reject-on-picked").click()
        press(page, "Escape")
    press(page, "l")
    expect(page.locator("#account-title")).to_have_text("Learned", timeout=120_000)
    expect(page.locator("nav a", has_text="Cherry")).to_have_text("Cherry8")
    page.locator("nav a", has_text="Cherry").click()
    expect(page.locator(".card")).to_have_count(8)
    press(page, "Shift+Enter")
    assert saved(page, tmp_path / "new-0.jpg") == ({"Cherry"}, set())
    page.locator("#go-back").click()
    expect(page.locator("#account-title")).to_have_text("Went back")
