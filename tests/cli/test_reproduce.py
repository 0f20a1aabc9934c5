import json
import re
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from d2ia_tf import Tagger, semantic_scores
from d2ia_tf.research.methods.dia.method import linear_weights
from d2ia_tf.research.training.fingerprint import code_digest
from d2ia_tf.research.training.run import Run
from tests import processes

SHORT = {"dia": {"steps": 30}, "pretrain_epochs": 1, "epochs": 2}
FLAGS = ["reproduce", "--dataset=demo", "--methods=dia,d2ia", "--k=3"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduce")
    (folder / "short.json").write_text(json.dumps(SHORT))
    assert processes.run(*FLAGS, f"--recipe={folder / 'short.json'}", f"--out={folder / 'out'}") == 0
    return folder / "out"


def test_results_have_every_row_and_evaluate_repeats_them(out, d2ia):
    rows = {
        (row["method"], row["subset"]): row
        for row in json.loads((out / "results.json").read_text())["scores"]
    }
    assert {method for method, _ in rows} == {
        "dia",
        "dia (top-k)",
        "d2ia (before fine-tuning)",
        "d2ia (control)",
        "d2ia (no noise)",
        "d2ia (strong noise)",
        "d2ia",
    }
    assert set(rows["d2ia", "single"]["versus"]) > {"dia", "d2ia (before fine-tuning)", "d2ia (control)"}
    assert rows["d2ia", "single"]["runner_up"] == "dia"
    assert rows["dia", "single"]["f1"] > 45 and rows["dia (top-k)", "single"]["conflict_rate"] > 0.3
    assert rows["d2ia", "single"]["conflict_rate"] == rows["d2ia", "ensemble"]["conflict_rate"] == 0
    gain = rows["d2ia", "single"]["versus"]["dia"]
    assert gain["difference"] == pytest.approx(rows["d2ia", "single"]["f1"] - rows["dia", "single"]["f1"])
    assert gain["interval"][0] < gain["difference"] < gain["interval"][1]
    for name in ("tables.md", "tables.tex", "report.html"):
        text = (out / name).read_text(encoding="utf-8")
        assert all(part in text for part in ("synthetic", "the paired lead", "d2ia over (control)"))
        text = " ".join(text.split())
        assert text.index("The best method is") < text.index("significant") < text.index("the paired lead")
        assert "epochs=2, not 50" in text and "What z adds" in text

    model = f"--model={out / 'd2ia/k3-seed0/model.keras'}"
    again = json.loads(d2ia("evaluate", "--dataset=demo", model, "--k=3", "--format=json").out)
    assert [row["f1"] for row in again["scores"]] == [
        rows["d2ia", kind]["f1"] for kind in ("single", "ensemble")
    ]
    assert {"tag", "precision", "recall"} <= set(again["per_tag"][0])


def test_the_noise_is_measured_beside_none_and_the_device_is_recorded(out, d2ia):
    results = json.loads((out / "results.json").read_text())
    gains = {row["method"]: row["diversity"] for row in results["noise"]}
    assert abs(gains["d2ia"]["difference"]) < 0.01 < gains["d2ia (strong noise)"]["interval"][0]
    assert results["devices"] == {"dia": "CPU", "d2ia": "CPU"}

    flags = ["evaluate", "--dataset=demo", f"--model={out / 'd2ia/k3-seed0/model.keras'}", "--k=3"]
    ensemble = json.loads(d2ia(*flags, "--set=draws_per_noise=10", "--format=json").out)["scores"][1]
    plain = next(row for row in results["scores"] if (row["method"], row["subset"]) == ("d2ia", "ensemble"))
    assert ensemble["diversity"] < plain["diversity"] - 0.05  # each of its draws is now a heaviest one


def test_a_gpu_that_does_not_load_is_not_passed_over_in_silence(d2ia, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("d2ia_tf.backbones.hardware._GPU_DEVICES", ["."])
    said = d2ia("train", "--dataset=demo", "--method=dia", "--set=steps=1", "--out=out").err
    assert "cannot use the GPU" in said and "(device: CPU)" in said


def test_a_saturated_discriminator_is_named(d2ia):
    settings = ["dia.steps=1", "pretrain_epochs=0", "epochs=3", "control=false", "discriminator_rate=1e4"]
    flags = ["--dataset=demo", "--methods=d2ia", "--k=1", *(f"--set={each}" for each in settings)]
    assert d2ia("reproduce", *flags, "--set=batch_size=200", "--out=out").status == 0
    assert "discriminator is saturated" in Path("out/tables.md").read_text("utf-8")


def test_the_generator_starts_from_dias_weights(out):
    names = "dia/seed0/model", "d2ia/k3-seed0/before-fine-tuning", "d2ia/k3-seed0/model"
    dia, before, after = (linear_weights(Tagger.load(out / f"{name}.keras")) for name in names)
    np.testing.assert_allclose(before[0], dia[0], 1e-5)
    np.testing.assert_allclose(before[1], dia[1], atol=0.05)
    assert not np.array_equal(after[0], before[0])


def test_evaluate_writes_each_images_prediction_truth_and_scores(out, d2ia, refused, demo):
    flags = ["evaluate", "--dataset=demo", f"--model={out / 'dia/seed0/model.keras'}", "--k=3"]
    assert ".jsonl" in refused(*flags, "--per-image=images.csv")
    single, ensemble = json.loads(d2ia(*flags, "--per-image=images.jsonl", "--format=json").out)["scores"]
    images, rows = list(map(json.loads, Path("images.jsonl").read_text().splitlines())), demo.rows("test")
    assert [image["image"] for image in images] == [demo.images[row] for row in rows]
    assert [image["truth"] for image in images] == demo.vocabulary.decode(demo.raw_labels[rows])
    first = demo.vocabulary.encode(image["subsets"][0] for image in images)
    f1 = 100 * semantic_scores(demo.vocabulary, first, demo.labels[rows]).f1
    assert [image["single"]["f1"] for image in images] == pytest.approx(f1) and f1.mean() == single["f1"]
    assert np.mean([image["ensemble"]["f1"] for image in images]) == pytest.approx(ensemble["f1"])
    assert set(images[0]["tag_scores"]) == set().union(*images[0]["subsets"])


@pytest.mark.parametrize("name", ["run.json", "history.json", "model.keras", "state/dia.npz"])
def test_a_damaged_file_of_a_run_comes_with_advice_that_works(out, d2ia, name):
    shutil.copytree(out / "dia/seed0", "run")
    Path("run", name).write_text("{")
    if name.startswith("state"):
        Path("run/history.json").unlink()
    command = ["train", "--dataset=demo", "--method=dia", "--set=steps=30", "--out=run"]
    result = d2ia(*command)
    assert result.status == 2 and name in result.err
    if name == "run.json":
        assert "choose another --out" in result.err
    else:
        assert result.err.count("delete it") == 1
        Path("run", name).unlink()
        assert d2ia(*command).status == 0


def test_finished_runs_are_not_redone_and_other_settings_are_refused(out, d2ia, refused, monkeypatch):
    monkeypatch.delattr(Run, "fit")
    flags = [*FLAGS, f"--recipe={out.parent / 'short.json'}", f"--out={out}"]
    before = json.loads((out / "results.json").read_text())["scores"]
    assert "holds another run (its recipe.epochs is 2, not 3)" in refused(*flags, "--set=epochs=3")
    said = d2ia(*flags, "--baseline=d2ia").out
    assert "d2ia" in said.partition("uncertainty")[2].partition("Method")[0] and "Over dia" not in said
    assert "d2ia" in json.loads((out / "results.json").read_text())["scores"][0]["versus"]
    assert "demo (synthetic)" in (said := d2ia(*flags).out) and "saturated" not in said
    assert json.loads((out / "results.json").read_text())["scores"] == before


def test_the_folder_is_named_after_the_data_set_by_default(d2ia):
    assert d2ia("reproduce", "--dataset=demo", "--methods=dia", "--k=3", "--set=steps=5").status == 0
    assert Path("runs/demo/report.html").is_file()


def test_tensorboard_serves_the_run(out):
    flags = [f"--logdir={out}", "--host=127.0.0.1", "--port=0", "--load_fast=false"]
    with subprocess.Popen(
        [sys.executable, "-m", "tensorboard.main", *flags], stderr=subprocess.PIPE
    ) as server:
        try:
            address = next(found for line in server.stderr if (found := re.search(rb"http://127\S+/", line)))
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def get(route):
                return json.load(opener.open(f"{address[0].decode()}data/plugin/{route}"))

            run, deadline = "d2ia/k3-seed0/tensorboard", time.monotonic() + 60
            while len(get("text/tags").get(run, ())) < 2 and time.monotonic() < deadline:
                time.sleep(0.2)
            time.sleep(0.5)
            scalars, texts, histograms = (
                get(f"{kind}/tags")[run] for kind in ("scalars", "text", "histograms")
            )
            rewards = get(f"scalars/scalars?run={run}&tag=fine-tuning/reward")
        finally:
            server.kill()
    wanted = "generator_objective discriminator_objective discriminator_on_true discriminator_on_generated"
    wanted += " generator_rate discriminator_rate validation_seen_in_training_f1 diversity"
    assert {f"fine-tuning/{name}" for name in wanted.split()} <= set(scalars)
    assert set(texts) == {"recipe", "fine-tuning/sample_subsets"} and any(
        "kernel" in name for name in histograms
    )
    logged = json.loads((out / "d2ia/k3-seed0/history.json").read_text())["curves"][1]["epochs"]
    assert [value for _, _, value in rewards] == pytest.approx([epoch["reward"] for epoch in logged])


def scores_in(folder):
    rows = json.loads(Path(folder, "results.json").read_text())["scores"]
    return {(row["method"], row["k"]): row["f1"] for row in rows if row["subset"] == "single"}


def test_the_report_covers_every_finished_run_and_edited_code_is_not_passed_off_as_new(d2ia):
    example = (Path(__file__).parents[2] / "docs" / "examples" / "nearest_mean.py").read_text()
    flags = ["reproduce", "--dataset=demo", "--out=run"]

    def own(code, *more):
        Path("own.py").write_text(code)
        command = [sys.executable, "own.py", *flags, "--k=3", *more]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert own(example, "--methods=nearest-mean", "--set=sharpness=8").returncode == 0
    first = scores_in("run")
    assert first["nearest-mean", 3] > 40
    assert Tagger.load("run/nearest-mean/seed0/model.keras").about["method"] == "nearest-mean"
    # This process does not know the other method, and is given other settings and another size.
    assert d2ia(*flags, "--methods=dia", "--k=2", "--set=steps=5").status == 0
    both = scores_in("run")
    assert both.items() > first.items() and ("dia", 2) in both
    assert json.loads(Path("run/results.json").read_text())["recipes"]["nearest-mean"]["sharpness"] == 8

    edited = example.replace("* means.T", "* -means.T")
    refusal = own(edited, "--methods=nearest-mean", "--set=sharpness=8")
    assert refusal.returncode == 2 and "--redo=nearest-mean" in refusal.stderr and scores_in("run") == both
    assert own(edited, "--redo=nearest-mean").returncode == 0
    assert scores_in("run")["nearest-mean", 3] < 20 and scores_in("run")["dia", 2] == both["dia", 2]


def test_a_methods_fingerprint_follows_its_helpers_and_not_its_comments():
    def digest(code):
        exec(code, scope := {"__name__": "mine"})
        return code_digest(scope["train"])

    code = (
        "RATE = 1\nclass Net:\n    def call(self): return RATE + 2\nOTHER = 3\ndef train(run): return Net()"
    )
    assert digest(code) == digest("# a comment\n" + code.replace("3", "4"))
    assert len({digest(code), digest(code.replace("1", "5")), digest(code.replace("+", "-"))}) == 3


def test_a_setting_that_only_old_runs_had_is_not_offered(refused):
    flags = ["--dataset=demo", "--methods=d2ia-plus", "--set=regroups=true"]
    assert "unknown setting 'regroups'" in refused("reproduce", *flags)
