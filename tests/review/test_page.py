"""The page in a real browser, by keyboard."""

import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from d2ia_tf.photos.decisions import read_decisions
from tests.review.stand_in import draw_photos

expect.set_options(timeout=30_000)


@pytest.fixture
def visit(chromium):
    """Fails the test if the page has a script error, or asks any other server for anything."""
    faults, addresses = [], {}
    with ExitStack() as stack:

        def visit(review):
            if review not in addresses:
                server = make_server("127.0.0.1", 0, review.app, threaded=True)
                threading.Thread(target=server.serve_forever, args=(0.05,)).start()
                stack.callback(server.shutdown)
                addresses[review] = f"http://127.0.0.1:{server.port}/secret/"
            address, page = addresses[review], stack.enter_context(chromium.new_context()).new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
            page.goto(address)
            page.locator(".current").wait_for()
            return page

        yield visit
    assert not faults


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page, photo):
    expect(page.locator("#saved")).not_to_have_text("Saving…")
    decisions = read_decisions(photo)
    return set(decisions.accepted), set(decisions.rejected)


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
    expect(page.locator("#checked")).to_have_text("3 of 4 checked")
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
