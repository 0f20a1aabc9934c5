import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import d2ia_tf
from d2ia_tf.backbones.pretrained import DEFAULT_BACKBONE

ROOT = Path(__file__).parents[1]


def test_the_wheel_tags_a_photo_outside_the_checkout(tmp_path, downloaded):
    downloaded(DEFAULT_BACKBONE)
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", ROOT, f"--outdir={tmp_path}"], check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 15_000_000
    subprocess.run([sys.executable, "-m", "zipfile", "--extract", wheel, tmp_path / "site"], check=True)
    shipped = {path.name for path in (ROOT / "checkpoints").iterdir() if path.is_file()}
    assert {path.name for path in (tmp_path / "site/d2ia_tf/checkpoints").iterdir()} == shipped
    sources = {path.relative_to(ROOT) for path in (ROOT / "d2ia_tf").rglob("*.*") if path.suffix != ".pyc"}
    assert not [path for path in sources if not (tmp_path / "site" / path).exists()]

    script = f"import d2ia_tf; assert d2ia_tf.__file__.startswith({str(tmp_path)!r}); d2ia_tf.main()"
    command = [
        sys.executable,
        "-c",
        script,
        "tag",
        ROOT / "docs/images/cat.jpg",
        "--model=corel5k",
        "--format=jsonl",
    ]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    result = subprocess.run(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, check=True)
    assert len(json.loads(result.stdout)["subsets"]) == 3


def test_the_checkout_finds_its_taggers_without_being_installed():
    script = (
        "from d2ia_tf.runtime.shipped import *; print(model_file(EVERYDAY), model_file(COREL5K), sep='\\n')"
    )
    found = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).splitlines()
    assert [Path(path).parent for path in found if Path(path).is_file()] == [ROOT / "checkpoints"] * 2


@pytest.mark.parametrize("name", d2ia_tf.__all__)
def test_every_public_name_loads_and_is_documented(name):
    assert getattr(getattr(d2ia_tf, name), "__name__", name) == name
    assert f"`{name}" in (ROOT / "docs/python.md").read_text("utf-8")
