"""Every command line runs, in the order of its page. Set-up lines are matched to what runs them."""

import json
import re
import shlex
import tomllib
from contextlib import ExitStack

import pytest

from graphwire import Done
from graphwire.events import check_events, from_json
from tests.docs.pages import PAGES
from tests.docs.shell import Shell, commands
from tests.support.client import Client
from tests.support.servers import ROOT

# A line that installs or builds, the file that does the same, and the words by which it does.
SET_UP = {
    r"make demo": ("Makefile", "graphwire demo"),
    r"make test( ARGS=.+)?": (".ci/run", "check test"),
    # These take minutes, so their tests run a short form.
    r"make faults( ARGS=.+)?": ("tests/faults/test_campaign.py", "make faults"),
    r"make soak( ARGS=.+)?": ("tests/faults/test_soak.py", "soak"),
    r"make bench( ARGS=.+)?": ("tests/bench/test_bench.py", '"-m", "bench"'),
    r"pip install ['\"]\.\[[\w,]+\]['\"]": ("Makefile", "'.[$(EXTRAS)]'"),
    r"pip install --upgrade langgraph": ("tests/recordings/test_upgrade.py", "langgraph=={version}"),
    r"npm install --install-links \S+/web/client": ("examples/react/.npmrc", "install-links=true"),
}
EXAMPLE_TESTS = "tests/web/test_examples.py", "tests/dialects/test_examples.py"
# `check` on a graph that has no answer node: its page goes on to show the finding.
FINDS_A_FAULT = 'graphwire check app.py:graph "A typical question" --resume approve'


def is_set_up(line):
    return line.startswith(("make ", "pip ", "npm "))


def lines(wanted):
    return [(page, line) for page in PAGES for line in commands(page) if wanted(line)]


def read(name):
    return (ROOT / name).read_text()


@pytest.mark.parametrize(("page", "line"), lines(is_set_up))
def test_a_set_up_line_is_covered_elsewhere(page, line):
    if line == "npm install && npm start":
        folder = (ROOT / page).parent
        assert "start" in json.loads((folder / "package.json").read_text())["scripts"]
        assert re.search(f'["/]{folder.name}"', "".join(map(read, EXAMPLE_TESTS)))
        return
    covers = [cover for pattern, cover in SET_UP.items() if re.fullmatch(pattern, line)]
    assert covers, "Add this line to SET_UP, with the test or CI step that runs it."
    assert covers[0][1] in read(covers[0][0])
    if line.startswith("make "):
        assert f"\n{line.split()[1]}:" in read("Makefile")
        assert all((ROOT / path).exists() for path in re.findall(r"tests/[\w/.]+", line))
    for extra in re.findall(r"\w+", line.partition("[")[2]):
        assert extra in tomllib.loads(read("pyproject.toml"))["project"]["optional-dependencies"]
        assert re.search(rf"^EXTRAS := .*\b{extra}\b", read("Makefile"), re.MULTILINE)


def assert_answers(url, line):
    with Client(url) as client:
        assert client.get("/healthz").status_code == 200
        if "--auth" in line:
            assert client.get("/threads").status_code == 401
        else:
            assert client.turn("probe", message="Hello")[-1] == Done("complete")
        for origin in re.findall(r"--cors-origin (\S+)", line):
            allowed = client.get("/threads", headers={"origin": origin}).headers
            assert allowed["access-control-allow-origin"] == origin


def assert_succeeds(result, line):
    assert result.returncode == (line == FINDS_A_FAULT), f"{line}\n{result.stdout}{result.stderr}"
    assert result.stdout
    if {"curl", "--sse", "--jsonl"} & set(shlex.split(line)):
        events = [from_json(each) for each in re.findall(r"^(?:data: )?(\{.*)$", result.stdout, re.MULTILINE)]
        check_events(events)
        assert events[-1] == Done("complete")


@pytest.mark.parametrize("page", dict(lines(lambda line: not is_set_up(line))))
def test_the_commands_of_a_page_run(page, tmp_path, program):
    with ExitStack() as stack:
        shell = Shell(page, tmp_path, stack, program)
        for line in commands(page):
            asked = len(shell.provider.requests)
            if line.startswith("export "):
                shell.export(line)
            elif re.match(r"graphwire (serve|demo)\b", line):
                assert_answers(shell.serve(line), line)
            elif not is_set_up(line):
                assert re.match(r"(\w+=\S+ )*(graphwire|curl|pytest)\b", line), f"No way to test: {line}"
                assert_succeeds(shell.run(line), line)
            assert (len(shell.provider.requests) > asked) == ("deepseek:" in line)
