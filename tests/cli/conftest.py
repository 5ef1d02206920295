import subprocess
from pathlib import Path

import pytest

from tests.support.commands import COMMAND

GRAPHS = Path(__file__).with_name("graphs.py")


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    """The `graphwire run` command line, for a target or for the name of a graph in graphs.py."""
    monkeypatch.chdir(tmp_path)

    def command(target, *args):
        return [*COMMAND, "run", target if ":" in target else f"{GRAPHS}:{target}", *args]

    return command


@pytest.fixture
def run(run_command):
    def finish(*args, stdin="", **options):
        return subprocess.run(
            run_command(*args), input=stdin, capture_output=True, encoding="utf-8", **options
        )

    return finish
