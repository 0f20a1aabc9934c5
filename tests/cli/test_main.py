import subprocess
import sys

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
