import os
from pathlib import Path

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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("D2IA_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped while D2IA_NO_SKIPS is set: {report.longrepr}"
    return report
