import logging
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image
from playwright.sync_api import sync_playwright

from d2ia_tf import Vocabulary

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def user_cache(tmp_path_factory):
    """Keeps every test, and every process that one starts, out of the real user cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("D2IA_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.fixture(autouse=True)
def real_model_cache(request, tmp_path_factory, worker_id, monkeypatch):
    """The real tower takes a minute to convert, so the workers share one cache for the tests that run it."""
    if "siglip2" in request.fixturenames:
        base = tmp_path_factory.getbasetemp()
        monkeypatch.setenv("D2IA_CACHE", str((base if worker_id == "master" else base.parent) / "real-model"))


@pytest.fixture(autouse=True)
def no_wordnet_download(monkeypatch):
    def refuse(*_, **__):
        raise OSError("tests download no WordNet")

    if "nltk" in sys.modules:  # as it is once any test module that needs it is collected
        monkeypatch.setattr("nltk.download", refuse)


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    """The folder of a SigLIP 2 with random weights: 56 pixels, the real 79 regions, 32 wide."""
    from tests.tiny_siglip import write_tiny_siglip

    return write_tiny_siglip(tmp_path_factory.mktemp("tiny-siglip"))


@pytest.fixture(scope="session")
def downloaded():
    """Gives back a pinned backbone's name once its weights are here, or skips."""
    from d2ia_tf.backbones.pretrained import PINNED
    from d2ia_tf.errors import InputError

    def fetch(name):
        try:
            PINNED[name].file("model.safetensors")
        except InputError:
            pytest.skip(f"{name} cannot be downloaded from the Hugging Face hub")
        return name

    return fetch


@pytest.fixture(scope="session")
def siglip2(downloaded):
    """The real model's name. It is 1.5 GB, so only CI and those who ask for it download it."""
    from huggingface_hub import try_to_load_from_cache

    from d2ia_tf.backbones.pretrained import PINNED, SIGLIP2

    here = try_to_load_from_cache(SIGLIP2, "model.safetensors", revision=PINNED[SIGLIP2].revision)
    if not (here or os.environ.get("D2IA_NO_SKIPS")):
        pytest.skip(f"{SIGLIP2} is not downloaded (1.5 GB); tag a photo once, or set D2IA_NO_SKIPS")
    return downloaded(SIGLIP2)


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("D2IA_SHARED")
    if not folder:
        pytest.skip("set D2IA_SHARED to the folder of real data and reference values")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def released(shared):
    from d2ia_tf import load_dia_assets

    folder = shared / "data" / "dia" / "2017-07"
    return {name: load_dia_assets(folder / f"{name}_Theta_and_SP.mat") for name in ("espgame", "iaprtc12")}


@pytest.fixture(scope="session")
def demo():
    from d2ia_tf.data.demo import demo_dataset

    return demo_dataset()


@pytest.fixture
def d2ia(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder, and gives its status, stdout and stderr."""
    from d2ia_tf.cli import main

    monkeypatch.chdir(tmp_path)
    log = logging.getLogger("d2ia_tf")
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(log, name, getattr(log, name))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


@pytest.fixture
def refused(d2ia, tmp_path):
    """Runs the command, checks that it is refused in one line and writes nothing, and gives that line."""

    def run(*arguments):
        before = set(tmp_path.rglob("*"))
        result = d2ia(*arguments)
        assert (result.status, result.out, set(tmp_path.rglob("*"))) == (2, "", before)
        assert result.err.startswith("d2ia: ") and result.err.count("\n") == 1
        return result.err

    return run


@pytest.fixture
def awkward_names():
    """Text that means something to HTML, Markdown, LaTeX, Jinja or a spreadsheet."""
    return ["<b>", "</script>", "=1+1", "50%_&", '"><img src=x>', "{{ 7*7 }}", "[a|b]", "\\par~^$#", "café"]


@pytest.fixture
def photos(tmp_path):
    """Six pictures of noise in `photos`, at the tiny backbone's own size."""
    (tmp_path / "photos").mkdir()
    paths = [tmp_path / "photos" / f"{number}.png" for number in range(6)]
    for number, path in enumerate(paths):
        blocks = np.random.default_rng(number).integers(0, 256, (2, 2, 3), np.uint8)
        Image.fromarray(blocks).resize((56, 56)).save(path)
    return paths


@pytest.fixture
def noise_photo(tmp_path):
    path = tmp_path / "noise.jpg"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (600, 900, 3), np.uint8)).save(path)
    return path


@pytest.fixture(scope="session")
def exiftool():
    if not (program := shutil.which("exiftool")):
        pytest.skip("exiftool is not on PATH")
    return program


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    flags = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=flags) as browser,
    ):
        yield browser


@pytest.fixture
def tab(chromium):
    """Fails the test if a page has a script error, or asks for anything outside its own file."""
    faults = []
    with chromium.new_context(offline=True) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        yield context.new_page()
    assert not faults


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("D2IA_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped while D2IA_NO_SKIPS is set: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def vocabulary():
    tags = [
        "animal",
        "cat",
        "tiger",
        "sky",
        "café",
        "Places|USA",
        "Places|USA|New York",
        "Places|Peru",
        "=1+1",
    ]
    parents = [("cat", "animal"), ("tiger", "cat"), ("Places|USA|New York", "Places|USA")]
    return Vocabulary.from_hierarchy(tags, parents)


@pytest.fixture(scope="session")
def photo_tagger(tiny_siglip, vocabulary):
    """Random scores of the tiny backbone's regions, and a selector that draws nothing."""
    from d2ia_tf import Tagger
    from d2ia_tf.backbones.feature_source import FeatureSource
    from d2ia_tf.models.scorer import linear_scorer
    from d2ia_tf.models.word_selector import WordSubsets

    source = FeatureSource.of_regions(tiny_siglip)
    width = source.regions * source.embedding_width
    kernel = np.random.default_rng(0).normal(0, 0.15, (width, len(vocabulary)))
    scorer = linear_scorer(kernel, np.zeros(len(vocabulary)), "sigmoid")
    return Tagger(scorer, WordSubsets(vocabulary, floor=0.01), width, feature_source=source)


@pytest.fixture
def no_people(monkeypatch):
    """A backbone with random weights sees people at random, and `learn` would take keywords for names."""
    monkeypatch.setattr("d2ia_tf.learning.people._PERSON_SEEN", np.inf)
    monkeypatch.setattr("d2ia_tf.models.person_names._SAME_BRANCH", np.inf)
