import re
import runpy
import sys
from pathlib import Path

import pytest

from d2ia_tf import Tagger, tagger_from_words

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "checkpoints/README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCORE = r"\d\.\d\d"
TAGGING, *OTHERS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)


def test_the_real_model_tags_as_the_pages_show(siglip2, d2ia, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(TAGGING, names)
    assert "cat" in names["record"]["subsets"][0] and "[['cat']]" in capsys.readouterr().out

    for page in ("README.md", "docs/words.md"):
        command, shown = re.search(r"\$ d2ia (tag .*)\n([^$`]*)", Path(page).read_text("utf-8")).groups()
        printed = d2ia(*command.split()).out
        assert re.sub(SCORE, "", printed) == re.sub(SCORE, "", shown)
        scores = ([float(score) for score in re.findall(SCORE, text)] for text in (printed, shown))
        assert next(scores) == pytest.approx(next(scores), abs=0.011)
    assert tagger_from_words(["猫", "gato", "壁"]).selector.alike == [[0, 1]]


def test_the_other_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(["import d2ia_tf", *OTHERS]), names)
    assert names["vocabulary"].decode(names["truth"]) == [["animal", "cat", "grass", "tiger"]]
    assert Path("gan.keras").exists()


def test_a_users_own_generator_is_trained_scored_and_saved(demo, tmp_path, monkeypatch, capsys):
    demo.save(tmp_path / "demo.h5")
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "demo.h5"), str(tmp_path / "own.keras")])
    runpy.run_path(str(ROOT / "docs/examples/own_generator.py"))
    assert float(capsys.readouterr().out.split()[-1]) > 40
    assert Tagger.load(tmp_path / "own.keras").scorer.noise_width == 8


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}
