"""Runs commands, `graphwire` among them, as a user does."""

import os
import subprocess
import sys

from tests.support.servers import ROOT

COMMAND = [sys.executable, "-m", "graphwire"]
ENV = {**os.environ, "PYTHONPATH": str(ROOT), "NO_PROXY": "127.0.0.1"}


def run(*command, cwd, **options):
    """What a command printed, which must succeed."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def graphwire(*args, cwd=None, env=None):
    return subprocess.run(
        [*COMMAND, *map(str, args)],
        cwd=cwd,
        env={**ENV, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )


def refusal(result):
    """The line with which a command gave up."""
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]
