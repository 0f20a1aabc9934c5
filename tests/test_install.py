import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import d2ia_tf

ROOT = Path(__file__).parents[1]


def test_the_wheel_tags_a_photo_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "build", ROOT, f"--outdir={tmp_path}"], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "zipfile", "--extract", wheel, tmp_path / "site"], check=True)
    assert (tmp_path / "site/d2ia_tf/checkpoints/corel5k.keras").stat().st_size < 5_000_000
    templates = {path.name for path in (ROOT / "d2ia_tf/reports/templates").iterdir()}
    assert {path.name for path in (tmp_path / "site/d2ia_tf/reports/templates").iterdir()} == templates

    script = (
        "import d2ia_tf.checkpoints as c, d2ia_tf; assert 'site' in c.__file__.split('/')[-4]; d2ia_tf.main()"
    )
    command = [sys.executable, "-c", script, "tag", ROOT / "docs/images/cat.jpg", "--format=jsonl"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    result = subprocess.run(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, check=True)
    assert len(json.loads(result.stdout)["subsets"]) == 3


@pytest.mark.parametrize("name", d2ia_tf.__all__)
def test_every_public_name_loads_and_is_documented(name):
    assert getattr(d2ia_tf, name).__name__ == name
    assert f"`{name}" in (ROOT / "docs/python.md").read_text("utf-8")
