"""A real upgrade: LangGraph 1.2.21 drops the parts of a child with its own thread, and 1.2.22 does not."""

import os
import subprocess
import sys
from importlib.metadata import distributions

import pytest
from packaging.requirements import Requirement

from graphwire import fold
from graphwire.recordings import read_recording
from tests.support.commands import ENV, graphwire

pytestmark = [pytest.mark.packaging, pytest.mark.timeout(600)]


def install(folder, *requirements):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", folder]
    result = subprocess.run([*pip, *requirements], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def record_on(version, folder):
    """Only that release and its `prebuilt` are installed. They shadow this environment's."""
    packages, file = folder / version, folder / f"{version}.jsonl"
    install(packages, f"langgraph=={version}")
    (langgraph,) = distributions(path=[str(packages)])
    (prebuilt,) = (each for each in langgraph.requires if Requirement(each).name == "langgraph-prebuilt")
    install(folder / f"{version}-prebuilt", prebuilt)
    path = os.pathsep.join([str(packages), f"{packages}-prebuilt", ENV["PYTHONPATH"]])
    target = "tests.recordings.graphs:own_thread"
    result = graphwire("run", target, "Where is it?", "--record", file, "--raw", env={"PYTHONPATH": path})
    assert result.returncode == 0, result.stderr
    return file


def raw_text(recording):
    parts = (entry.raw for entry in recording.entries if entry.raw and entry.raw.type == "messages")
    return "".join(part.data[0]["content"] for part in parts if part.data[1]["langgraph_node"] == "look_up")


def test_the_events_are_equal_and_the_raw_parts_show_what_was_dropped(tmp_path):
    files = [record_on(version, tmp_path) for version in ("1.2.21", "1.2.22")]
    old, new = map(read_recording, files)
    result = graphwire("diff", *files)
    assert result.returncode == 0
    assert "langgraph: 1.2.21 → 1.2.22" in result.stdout
    assert "raw parts by type\n    messages: " in result.stdout
    (turn,) = fold(old.events).turns
    assert (turn.answers, [step.stage for step in turn.steps]) == (["It ships today."], ["look up"])
    assert [task.name for task in turn.tasks] == ["delegate", "shipping", "look_up"]
    assert (raw_text(old), raw_text(new)) == ("", "It ships today.")
