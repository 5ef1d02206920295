"""`graphwire check TARGET` as a process."""

import json
import signal
import subprocess
import time
from importlib.metadata import version

import pytest

from graphwire import demo
from tests.support.commands import COMMAND, ENV, graphwire, refusal
from tests.support.servers import wait_until

GRAPHS = "tests.check.graphs"

BUSY_MACHINE = """
import asyncio, pathlib, time
from tests.check.graphs import ANSWER, graph, speaker, tagged

async def work(state):
    pathlib.Path("started").touch()
    while not pathlib.Path("go").exists():
        sum(range(20_000))
        await asyncio.sleep(0)

target = graph(work, speaker(tagged(ANSWER)))
"""


def test_a_clean_report_says_who_was_shown_and_when():
    result = graphwire("check", "graphwire.demo:graph", demo.QUESTIONS["en"][2])
    assert result.returncode == 0, result.stdout
    assert "tools and models really run" in result.stderr
    facts = [(line[:13].strip(), line[13:]) for line in result.stdout.splitlines()]
    assert ("LangGraph", version("langgraph")) in facts
    assert ("Shown", "answer (offline-extractive): it has an answer tag") in facts
    assert ("Hidden", "summarise (offline-extractive): it is inside the child graph billing") in facts
    first_event, first_token = (
        int(dict(facts)[name].removesuffix(" ms")) for name in ("First event", "First token")
    )
    assert first_event < first_token
    assert result.stdout.endswith("No findings.\n")


def test_json_is_all_that_is_printed():
    result = graphwire("check", f"{GRAPHS}:hostile", "--json")
    assert result.returncode == 1
    ((key, (finding,)),) = json.loads(result.stdout).items()
    assert (key, finding["rule"], finding["node"]) == ("findings", "answer-not-streamed", "chatbot")
    assert finding.keys() == {"rule", "node", "model", "evidence", "fix"}


def test_a_findings_text_stays_text():
    result = graphwire("check", f"{GRAPHS}:hostile")
    assert "\x1b" not in result.stdout + result.stderr
    assert "answer-not-streamed: node chatbot, model \\x1b[31m[bold]m" in result.stdout
    assert "[red]Hi[/red]" in result.stdout


def test_a_failed_run_is_never_reported_as_clean():
    result = graphwire("check", "graphwire.demo:graph", demo.QUESTIONS["en"][3], "--json")
    assert "ConnectionError" in refusal(result)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "graphwire check TARGET"),
        (["app.py:graph", "--input", "{"], "not valid JSON"),
        (["--url", "localhost:8000"], "http://"),
        (["--url", "http://127.0.0.1", "app.py:graph", "Hello"], "the server has the graph"),
        (["--url", "http://127.0.0.1", "--header", "Bearer secret"], "'Name: value'"),
    ],
)
def test_wrong_arguments_get_one_line(args, words):
    result = graphwire("check", *args)
    assert words in refusal(result)
    assert "secret" not in result.stderr


def test_a_machine_that_freezes_the_process_raises_no_alarm(tmp_path):
    (tmp_path / "busy.py").write_text(BUSY_MACHINE)
    command = [*COMMAND, "check", "busy.py:target", "--json"]
    with subprocess.Popen(command, cwd=tmp_path, env=ENV, stdout=subprocess.PIPE) as process:
        try:
            wait_until((tmp_path / "started").exists)
            process.send_signal(signal.SIGSTOP)
            time.sleep(2.5)
        finally:
            (tmp_path / "go").touch()
            process.send_signal(signal.SIGCONT)
        assert json.loads(process.stdout.read()) == {"findings": []}
    assert process.returncode == 0
