import tracemalloc

import pytest
from playwright.sync_api import expect

from d2ia_tf.runtime.printing.gallery import write_gallery

RECORD = {
    "image": "zoo/1.jpg",
    "subsets": [["tiger", "grass"], ["cat", "grass"]],
    "ensemble": ["tiger", "grass", "cat"],
    "scores": {"tiger": 0.934, "grass": 0.5, "cat": 0.0},
}


def test_cards_show_photo_subsets_and_scores_and_can_be_filtered(tmp_path, noise_photo, tab):
    with write_gallery(tmp_path / "gallery.html", "Zoo") as add:
        add(RECORD, noise_photo)
        add({"image": 7, "subsets": [[]], "ensemble": [], "scores": {}}, None)
        add(RECORD | {"image": "gone.jpg", "scores": {}}, tmp_path / "gone.jpg")
    noise_photo.unlink()
    tab.goto((tmp_path / "gallery.html").as_uri())
    first = tab.locator("article").first
    assert [text.split() for text in first.locator("li").all_text_contents()] == RECORD["subsets"]
    assert first.locator(".scored").all_text_contents() == ["tiger 0.93", "grass 0.50", "cat 0.00"]
    assert tab.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 384
    assert tab.inner_text("#count") == "3 images."
    tab.fill("#search", "Tiger zoo")
    assert tab.locator("article:not([hidden]) h2").all_text_contents() == ["zoo/1.jpg"]
    assert tab.inner_text("#count") == "1 of 3 images."


@pytest.fixture
def gallery(tmp_path, tab):
    tagged = {
        "1.jpg": ["man", "polar bear"],
        "woman_2.jpg": ["woman", "bear"],
        "man/3.jpg": ["Places|USA|New York", "bread & butter, 50%+"],
    }
    with write_gallery(tmp_path / "gallery.html", "Zoo") as add:
        for image, tags in tagged.items():
            add({"image": image, "subsets": [tags], "ensemble": tags, "scores": {}}, None)
    tab.goto((tmp_path / "gallery.html").as_uri())
    return tab


def shown(page):
    return "".join(name[-5] for name in page.locator("article:not([hidden]) h2").all_text_contents())


def test_the_filter_matches_whole_tags(gallery):
    expected = {"man": "1", "bear": "2", "Polar  bear, man": "1", "new york": "3", "york": "", "oman": ""}
    for query, images in (expected | {"n_2.j": "2", "man/": "3", "": "123"}).items():
        gallery.fill("#search", query)
        assert (query, shown(gallery)) == (query, images)


def test_a_clicked_tag_filters_and_back_restores_the_view(gallery, tmp_path):
    gallery.locator("li .tag", has_text="bread").click()
    expect(gallery.locator("#search")).to_have_value("bread & butter, 50%+")
    assert shown(gallery) == "3"
    gallery.go_back()
    expect(gallery.locator("#count")).to_have_text("3 images.")
    gallery.fill("#search", "polar bear")
    (tmp_path / "other.html").write_text("<p>elsewhere</p>")
    gallery.goto((tmp_path / "other.html").as_uri())
    gallery.go_back()
    assert (gallery.input_value("#search"), shown(gallery)) == ("polar bear", "1")


def test_names_stay_text(tmp_path, noise_photo, awkward_names, tab):
    with write_gallery(tmp_path / "gallery.html", "</title><b>") as add:
        for name in awkward_names:
            add({"image": name, "subsets": [[name]], "ensemble": [name], "scores": {name: 1}}, noise_photo)
    tab.goto((tmp_path / "gallery.html").as_uri())
    assert tab.title() == "</title><b>"
    for place in ("h2", "li .tag", ".ensemble .tag"):
        assert tab.locator(place).all_text_contents() == awkward_names
    assert [image.get_attribute("alt") for image in tab.locator("img").all()] == awkward_names
    assert tab.locator("b").count() == 0


def test_an_interrupt_keeps_the_earlier_gallery(tmp_path):
    path = tmp_path / "gallery.html"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), write_gallery(path, "Zoo") as add:
        add(RECORD, None)
        raise KeyboardInterrupt
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]


def test_cards_go_to_disk_and_not_to_memory(tmp_path):
    with write_gallery(tmp_path / "gallery.html", "Zoo") as add:
        tracemalloc.start()
        for number in range(300):
            add(RECORD | {"image": str(number) * 5000}, None)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < (tmp_path / "gallery.html").stat().st_size / 10
