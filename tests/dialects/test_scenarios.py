"""The translation scenarios that any client can play, generated graphs included, through each one."""

import importlib
import inspect
from pathlib import Path

import pytest

pytestmark = pytest.mark.browser


@pytest.fixture
def driver():
    return "astream"


def _scenarios():
    for path in sorted(Path(__file__).parents[1].glob("translation/test_*.py")):
        for name, test in vars(importlib.import_module(f"tests.translation.{path.stem}")).items():
            if name.startswith("test_") and "connect" in inspect.signature(test).parameters:
                yield f"{path.stem}_{name.removeprefix('test_')}", test


globals().update(_scenarios())
