"""Installs the project as its users do, outside the checkout and without any extra."""

import os
import shutil
import sys
import zipfile

import pytest

from graphwire import fold
from graphwire.events import check_events, from_json
from tests.support import commands
from tests.support.servers import ROOT

pytestmark = [pytest.mark.packaging, pytest.mark.timeout(900)]


def run(*command, cwd):
    # Git's variables would point it back at the checkout, as they do inside a hook.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))}
    return commands.run(*command, cwd=cwd, env=env)


@pytest.fixture
def repository(program, tmp_path):
    """The working tree as a git repository, without what git ignores."""
    git, copy = program("git", "apt install git"), tmp_path / "repository"
    for name in run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    run(git, "init", cwd=copy)
    run(git, "add", ".", cwd=copy)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    run(git, *author, "commit", "--no-verify", "-m", "Snapshot", cwd=copy)
    return copy


def assert_installs_and_answers(requirement, folder):
    programs = folder / "venv" / "bin"
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(programs / "pip", "install", "--no-compile", requirement, cwd=folder)
    assert "\nlangchain==" not in run(programs / "pip", "freeze", cwd=folder)
    question = "How long do I have to return an item?"
    stream = run(programs / "graphwire", "run", "graphwire.demo:graph", question, "--sse", cwd=folder)
    events = [from_json(line[6:]) for line in stream.splitlines() if line.startswith("data: ")]
    check_events(events)
    (turn,) = fold(events).turns
    assert turn.status == "done"
    assert "30 days" in turn.answers[0]


def test_a_wheel_installs_and_answers(repository, tmp_path):
    # By way of the source distribution, so that it is known to be complete too.
    run(sys.executable, "-m", "build", "--outdir", tmp_path, repository, cwd=tmp_path)
    shutil.rmtree(repository)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "graphwire/py.typed" in archive.namelist()
        (licence,) = (name for name in archive.namelist() if name.endswith(".dist-info/licenses/LICENSE"))
        assert archive.read(licence).startswith(b"MIT License")
    assert_installs_and_answers(wheel, tmp_path)


def test_a_git_url_installs_and_answers(repository, tmp_path):
    assert_installs_and_answers(f"git+{repository.as_uri()}", tmp_path)
