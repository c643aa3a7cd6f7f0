import os

import pytest

from rig import Rig


@pytest.fixture
def rig(tmp_path):
    made = Rig(tmp_path)
    yield made
    made.close()


@pytest.fixture
def own_network(rig):
    if not rig.isolate():
        pytest.skip("needs the right to make namespaces")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI is set, so no test may be skipped. {report.longrepr[2]}"
    return report
