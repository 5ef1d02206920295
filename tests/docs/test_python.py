"""Every Python block runs, and then what it made answers a message."""

import sys
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from starlette.applications import Starlette

import graphwire
from graphwire.testing import play
from tests.docs import app as readers_app
from tests.docs.pages import blocks
from tests.support.client import Client, text
from tests.support.commands import ENV, run
from tests.support.servers import in_thread


@dataclass
class Context:
    plan: str


def prelude():
    """What a fragment, which is a block with no import, may take for granted."""
    return {
        "graphwire": graphwire,
        "create_agent": create_agent,
        "model": readers_app.model,
        "wire": graphwire.Wire(readers_app.graph),
        "app": Starlette(),
        "current_user": lambda request: SimpleNamespace(id="ann", tenant="acme", plan="pro"),
        "Context": Context,
    }


# A process can set its meter provider only once, so these blocks get one of their own.
METERED = [block for block in blocks("python") if "set_meter_provider" in block.text]


@pytest.mark.parametrize("block", METERED, ids=str)
def test_a_meter_provider_gets_the_measures(block, tmp_path):
    a_turn = "import graphwire.testing, tests.docs.app as app; graphwire.testing.play(app.graph, 'Hello')"
    assert "graphwire.runs.ended" in run(sys.executable, "-c", block.text + a_turn, cwd=tmp_path, env=ENV)


@pytest.mark.parametrize("block", [block for block in blocks("python") if block not in METERED], ids=str)
def test_a_block_runs(block, tmp_path, monkeypatch, capsys):
    """The `test_` functions of a block are run by its page's `pytest` line, in test_shell.py."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "app", readers_app)
    names = {"__name__": "example", **({} if "import " in block.text else prelude())}
    exec(compile("\n" * block.line + block.text, block.page, "exec"), names)

    printed = capsys.readouterr().out
    assert bool(printed) == ("print(" in block.text)
    assert "error" not in printed
    if ".asgi(" in block.text:
        mount = "/agent" if ".mount(" in block.text else ""
        with in_thread(names["app"]) as url, Client(url + mount) as client:
            assert text(client.turn("t1", message="Hello")) == readers_app.ANSWER
    elif "wire" in names:
        play(names["wire"], "Do you ship abroad?").assert_ended("done").assert_streamed()
    elif "policy" in names:
        play(readers_app.graph, "Hello", policy=names["policy"]).assert_answer(readers_app.ANSWER)
