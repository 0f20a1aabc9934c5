import subprocess
import sys
from pathlib import Path

import pytest

from d2ia_tf.cli import COMMANDS

TRAIN = ["train", "--dataset=demo", "--out=out"]


def test_help_and_mistyped_flags_need_no_tensorflow():
    script = """
import sys
from d2ia_tf.cli import COMMANDS, main
for arguments in [["--help"], ["train", "--sede=1"], *([name, "--help"] for name in COMMANDS)]:
    try:
        main(arguments)
    except SystemExit as stop:
        assert stop.code == (2 if "--sede=1" in arguments else 0)
assert "tensorflow" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert all(f"d2ia {name}" in result.stdout for name in COMMANDS) and "seed" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian"], "unknown command 'trian'"),
        (["train", "--dataset=demo"], "--out is required"),
        (["train", "--dataset=absent.h5", "--out=out"], "absent.h5: no such file"),
        ([*TRAIN, "--method=gan"], "unknown method 'gan'"),
        ([*TRAIN, "--method=mlmg-dpp"], "transductive"),
        ([*TRAIN, "--k=0"], "--k=0"),
        ([*TRAIN, "--k=99"], "k must be a whole number from 1 to 32"),
        ([*TRAIN, "--set=epoch=3"], "did you mean 'epochs'?"),
        ([*TRAIN, "--set=epochs=many"], "epochs must be a whole number"),
        ([*TRAIN, "--set=dropout=2"], "dropout must be from 0 to 0.95"),
        ([*TRAIN, "--recipe=absent.json"], "absent.json: no such file"),
        ([*TRAIN, "--method=d2ia", "--init=absent.keras"], "absent.keras: no such file"),
        ([*TRAIN, "--strategy=multi-worker"], "TF_CONFIG"),
        (["reproduce", "--dataset=demo", "--out=out", "--k=3,99"], "k must be a whole number from 1 to 32"),
        (["evaluate", "--dataset=demo", "--model=absent.keras"], "absent.keras: no such file"),
        (["tag"], "name photos or folders"),
        (["tag", "absent.jpg"], "absent.jpg: no such file or folder"),
    ],
)
def test_bad_input_gets_one_message(refused, arguments, message):
    assert message in refused(*arguments)


def test_a_callers_program_is_left_as_it_was(tmp_path):
    script = """
import contextlib, logging, os, random, sys, warnings
import keras, numpy as np, tensorflow as tf, tensorflow_probability.python.distributions
import matplotlib.figure, nltk, scipy.sparse.csgraph, scipy.stats  # these add warning filters of their own
from PIL import Image

def state():
    logs = [logging.getLogger(name) for name in (None, "d2ia_tf", "tensorflow")]
    return {
        "logs": [(list(log.handlers), list(log.filters), log.level, log.propagate) for log in logs],
        "warnings": list(warnings.filters),
        "pixels": Image.MAX_IMAGE_PIXELS,
        "seeds": (random.getstate(), np.random.get_state()[1].tolist(), tf.compat.v1.get_seed(1)),
        "tf32": tf.config.experimental.tensor_float_32_execution_enabled(),
        "environment": {name: value for name, value in os.environ.items() if name.startswith("TF_")},
        "stdout": (sys.stdout.encoding, sys.stdout.errors),
    }

keras.utils.set_random_seed(7)
logging.getLogger("d2ia_tf").addHandler(logging.NullHandler())
before = state()
import d2ia_tf
from d2ia_tf.photos.decoding import open_photo
open_photo(sys.argv[1], 32)
with contextlib.suppress(SystemExit):
    d2ia_tf.main(["train", "--dataset=demo", "--method=dia", "--set=steps=1", "--k=1", "--out=out"])
changed = [name for name, value in state().items() if value != before[name]]
assert os.path.exists("out/model.keras") and not changed, changed
model = keras.Sequential([keras.layers.Dense(1)])
model.compile(jit_compile=True)
assert model.jit_compile, "op determinism is on"
"""
    photo = Path(__file__).parents[2] / "docs/images/cat.jpg"
    subprocess.run([sys.executable, "-c", script, photo], cwd=tmp_path, check=True)
