"""The pytest plugin, in a project that has only installed graphwire."""

import os
import subprocess
import sys
from pathlib import Path

from graphwire import fold
from graphwire.recordings import read_recording

TEST = """
import os
import pytest
from graphwire import Done, Message, Start, Token

def answers(text):
    start, done = (Message("m", "answer", status) for status in ("start", "done"))
    return [Start("r", "t", 1), start, Token(text, "m", "answer"), done, Done("complete")]

def test_exact(match_recording):
    match_recording(answers(os.environ["ANSWER"]))
    match_recording(answers("A second run"))

def test_shape(match_recording):
    match_recording(answers(os.environ["ANSWER"]), "shape.jsonl", text=False)

@pytest.mark.parametrize("word", ["a?", "a!"])
def test_each(match_recording, word):
    match_recording(answers(word))
"""


def run_pytest(folder, *options, **variables):
    # By its entry point's name, and without the other plugins, which are slow to load.
    command = [sys.executable, "-m", "pytest", "-p", "graphwire", *options]
    env = {**os.environ, **variables, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout


def test_a_run_is_compared_with_its_saved_recording(tmp_path):
    def pytest(answer, *options):
        return run_pytest(tmp_path, *options, ANSWER=answer)

    (tmp_path / "test_app.py").write_text(TEST)
    missing = pytest("Thirty days")
    assert "4 failed" in missing
    assert "--update-recordings" in missing
    assert "4 passed" in pytest("Thirty days", "--update-recordings")
    saved = {path: path.read_bytes() for path in tmp_path.rglob("*.jsonl")}
    assert len(saved) == 5
    assert tmp_path / "recordings/test_app/test_exact.jsonl" in saved
    assert "4 passed" in pytest("Thirty days")
    changed = pytest("Sixty days")
    assert "1 failed, 3 passed" in changed
    assert '- answer by answer "Thirty days"\n  + answer by answer "Sixty days"' in changed
    assert "4 passed" in pytest("Sixty days", "--update-recordings")
    assert [path.name for path in saved if path.read_bytes() != saved[path]] == ["test_exact.jsonl"]


def test_loading_it_imports_nothing_heavy():
    code = "import sys, graphwire.testing.plugin; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "graphwire" in loaded
    assert not loaded & {"langgraph", "langchain_core", "pydantic", "starlette"}


def test_the_example_in_the_docs_passes(tmp_path):
    page = Path(__file__).parents[2] / "docs/testing.md"
    (tmp_path / "test_app.py").write_text(page.read_text().split("```python\n")[1].partition("```")[0])
    assert "2 passed" in run_pytest(tmp_path, "--update-recordings")
    (saved,) = tmp_path.rglob("*.jsonl")
    assert fold(read_recording(saved).events).turns[0].answers == ["You have 30 days."]
