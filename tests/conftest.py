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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("D2IA_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped while D2IA_NO_SKIPS is set: {report.longrepr}"
    return report
