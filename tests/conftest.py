import os
import shutil

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def program():
    """Finds a program, or skips the test and says what to install."""

    def find(name, install, path=None):
        return shutil.which(name, path=path) or pytest.skip(f"{name} is missing: {install}")

    return find


@pytest.fixture(scope="session")
def npm(program):
    return program("npm", "install Node 20 or later, from nodejs.org")


@pytest.fixture(scope="session")
def node(program):
    return program("node", "install Node 20 or later, from nodejs.org")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


def _forbid_skip(report):
    if report.skipped and os.environ.get("GRAPHWIRE_NO_SKIP"):
        report.outcome, report.longrepr = "failed", f"Skips are not allowed here: {report.longrepr}"
    return report
