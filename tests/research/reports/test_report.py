import pytest

from d2ia_tf.research.reports.documents import latex_tables, markdown_tables
from d2ia_tf.research.reports.report import write_report


def contents(folder):
    return {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}


def test_the_same_results_give_the_same_three_files(results, tmp_path):
    write_report(results, tmp_path / "first")
    write_report(results, tmp_path / "second")
    files = contents(tmp_path / "first")
    assert files == contents(tmp_path / "second")
    assert files.pop("report.html").endswith("</html>")
    assert files == {"tables.md": markdown_tables(results), "tables.tex": latex_tables(results)}


def test_a_fault_leaves_the_earlier_report_whole(results, tmp_path):
    write_report(results, tmp_path)
    before = contents(tmp_path)
    results["scores"][0]["f1"] = 1.0
    del results["samples"][0]["photo"]
    with pytest.raises(KeyError):
        write_report(results, tmp_path)
    assert contents(tmp_path) == before


def test_the_page_shows_everything_from_its_one_file(results, tmp_path, noise_photo, tab):
    [sample] = results["samples"]
    results["samples"] = [sample | {"photo": str(path)} for path in (noise_photo, tmp_path / "gone.jpg")]
    write_report(results, tmp_path)
    noise_photo.unlink()
    tab.goto((tmp_path / "report.html").as_uri())
    text = tab.inner_text("body")
    expected = ["P can pass 100", "A redundant tag costs nothing", "-0.3 to +0.7", "Diversity", "0.1, 0.001"]
    expected += [results["dataset"]["checksum"], "2.21.0", "DIA with noise.", *results["notes"]]
    assert [part for part in expected if part not in text] == []
    assert tab.inner_text("header").count("dia-tuned leads") == 4
    assert "Exact match" not in text
    tab.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    assert "Exact match" in tab.inner_text("#labels")
    assert tab.locator("#provenance tbody tr").last.inner_text().split() == ["0.001", "31.5"]
    assert not set('[{"') & set(tab.inner_text("#provenance"))
    assert "synthetic" not in text
    assert "Paper" not in text
    assert tab.locator("figure svg").count() == tab.locator(".sample").count() == 2
    assert tab.locator(".sample dd").first.locator(".marked").all_inner_texts() == ["boat", "water"]
    assert tab.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 384
    tab.set_viewport_size({"width": 380, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 380


def test_few_images_get_no_bars_and_a_phase_is_not_named_twice(results, tmp_path, tab):
    results["dataset"]["test_images"] = 1
    results["curves"] = [results["curves"][0] | {"phase": "d2ia"}]
    write_report(results, tmp_path)
    tab.goto((tmp_path / "report.html").as_uri())
    assert (tab.locator(".dot").count(), tab.locator(".interval").count()) == (20, 0)
    assert "*" not in tab.inner_text("body")
    assert tab.inner_text(".phase h3").split() == ["d2ia", "3", "tags"]


def test_every_section_says_when_the_data_is_synthetic(results, tmp_path, tab):
    results["dataset"] |= {"synthetic": True, "title": "demo (synthetic)"}
    write_report(results, tmp_path)
    tab.goto((tmp_path / "report.html").as_uri())
    texts = tab.locator("header, section:not(#methods, #departures)").all_inner_texts()
    assert len(texts) >= 8 and all("synthetic" in text for text in texts)


def test_no_table_is_cut_off_on_a_phone(results, tmp_path, tab):
    write_report(results, tmp_path)
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto((tmp_path / "report.html").as_uri())
    edges = tab.locator("td").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")
    assert 200 < max(edges) <= 390


def test_names_stay_text(results, awkward_names, tmp_path, noise_photo, tab):
    name = " ".join(awkward_names)
    results["dataset"]["title"] = results["scores"][0]["method"] = name
    results["curves"] = [
        {"method": name, "k": 3, "seed": 0, "phase": name, "epochs": [{"epoch": 1, name: 1}]}
    ]
    results["samples"] = [
        {"image": name, "photo": str(noise_photo), "truth": awkward_names, "subsets": {name: [awkward_names]}}
    ]
    results |= {"notes": [name], "recipes": {name: {name: name}}, "methods": {name: name}}
    write_report(results, tmp_path)
    tab.goto((tmp_path / "report.html").as_uri())
    assert tab.title() == f"Tagging results on {name}"
    assert tab.locator(".sample .tag").all_inner_texts() == awkward_names * 2
    for place in (".sample h3", ".sample dt", ".notes li", ".glossary dd", "th[scope=row]"):
        assert tab.locator(place).first.inner_text() == name
    assert tab.inner_text("figcaption") == name.replace("_", " ")
    assert (tab.locator("b, script").count(), tab.locator("img").count()) == (0, 1)
