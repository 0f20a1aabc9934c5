import logging
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("D2IA_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped while D2IA_NO_SKIPS is set: {report.longrepr}"
    return report
