import dataclasses
import json
import os
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from graphwire import Policy, SetupError, Wire, fold
from graphwire.cli.policy_flags import PolicyFlags, with_policy_flags
from graphwire.cli.target import load_target
from graphwire.events import check_events

APP = """
from __future__ import annotations
import functools
from typing import TypedDict
from langgraph.graph import START, StateGraph
import graphwire

Text = str

class State(TypedDict):
    question: Text
    answer: Text

builder = StateGraph(State).add_node("reply", lambda state: {"answer": "Hello."}).add_edge(START, "reply")
graph = builder.compile()
wire = graphwire.Wire(graph, policy=graphwire.Policy(reasoning=True, state_keys=["answer"], redact=str.upper))
number = 3

def make(): return graph
async def amake(): return builder
def from_config(config): return graph
def needs(model): return graph
def forgets(): pass
partial = functools.partial(needs, "model")

class Holder:
    graph = graph
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    write("shop.py", APP)
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def answers(target):
    events = list(Wire(load_target(target).graph).stream({"question": "Hi"}, thread="t"))
    check_events(events)
    return fold(events).turns[0].answers


@pytest.mark.parametrize(
    "name", ["graph", "builder", "wire", "make", "amake", "from_config", "partial", "Holder.graph"]
)
@pytest.mark.parametrize("place", ["shop", "./shop.py"])
def test_every_form_of_target_runs(place, name):
    assert answers(f"{place}:{name}") == ["Hello."]


async def test_an_async_function_loads_inside_a_running_loop():
    assert "reply" in load_target("shop:amake").graph.nodes


def test_a_file_is_imported_once():
    assert load_target("shop.py:graph").graph is load_target("shop.py:graph").graph


def test_a_file_imports_its_neighbours_and_its_package():
    write("my app/my-agent.py", "from parts import graph")
    write("my app/parts.py", APP)
    write("src/store_app/__init__.py", "")
    write("src/store_app/agent.py", "from .inner import graph")
    write("src/store_app/inner.py", APP)
    assert answers("my app/my-agent.py:graph") == answers("src/store_app/agent.py:graph") == ["Hello."]


def test_a_file_named_like_a_loaded_module_does_not_replace_it():
    write("app/json.py", APP)
    assert answers("app/json.py:graph") == ["Hello."]
    assert sys.modules["json"] is json


def test_dotenv_is_read_before_the_import_and_loses_to_the_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {**os.environ, "SHOP_SET": "outside"})
    write(".env", "\ufeffSHOP_NEW=file\r\nSHOP_SET=file\r\n")
    write(
        "keyed.py", "import os\nfrom shop import graph\nseen = os.environ['SHOP_NEW'], os.environ['SHOP_SET']"
    )
    load_target("keyed:graph")
    assert sys.modules["keyed"].seen == ("file", "outside")


@pytest.mark.parametrize(
    ("target", "line"),
    [
        ("shop.py", "does not name a graph. Try shop.py:graph or shop.py:wire"),
        ("shop:grahp", "shop has no 'grahp'. Try shop:graph or shop:wire"),
        ("shpo:graph", "There is no module 'shpo'"),
        ("app/shop.py:graph", "There is no Python file app/shop.py"),
        (":graph", "Write module:name or file.py:name"),
        ("shop:number", "of type int, not a graph"),
        ("shop:forgets", "of type NoneType, not a graph"),
        ("shop:needs", "needs model. Name a function that takes no arguments"),
    ],
)
def test_a_wrong_target_names_the_fix(target, line):
    with pytest.raises(SetupError, match=line):
        load_target(target)


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("import no_such_package", "at broken.py:1: No module named 'no_such_package'. Install it"),
        ("x = (", r"SyntaxError.*\(broken.py, line 1\)"),
        ("import os\nos.environ['SHOP_API_KEY']", "at broken.py:2: 'SHOP_API_KEY'. Set the key in .* .env"),
        ("import pydantic\npydantic.TypeAdapter(int).validate_python('secret')", "as an integer.$"),
    ],
)
def test_a_target_that_fails_to_import_is_one_line_with_its_place(source, line):
    write("broken.py", source)
    with pytest.raises(SetupError, match=line) as raised:
        load_target("broken:graph")
    assert "\n" not in str(raised.value)


def flags_of(line):
    app, seen = typer.Typer(), []

    @app.command()
    @with_policy_flags
    def command(*, policy_flags: PolicyFlags):
        seen.append(policy_flags)

    CliRunner().invoke(app, line, catch_exceptions=False)
    return json.loads(json.dumps(seen[0]))  # as a worker process gets them


def test_every_policy_field_but_redact_has_a_flag():
    flags = flags_of(
        "--answer-tag t --answer-node a --answer-node b --answer-key out --message-key in --input-key i "
        "--approval-values true no --subtask-text --tool-details-for search --reasoning --state-key s "
        "--committed-only"
    )
    assert {*flags, "redact"} == {field.name for field in dataclasses.fields(Policy)}
    policy = load_target("shop:graph", flags).policy
    assert (policy.answer_nodes, [*policy.approval_values]) == (("a", "b"), [True, "no"])
    assert (policy.subtask_text, policy.tool_details) == (True, ("search",))


def test_flags_override_only_their_own_fields_of_a_wires_policy():
    policy = load_target("shop:wire", flags_of("--no-reasoning --answer-node reply")).policy
    assert policy == Policy(answer_nodes=["reply"], state_keys=["answer"], redact=str.upper)


def test_all_and_some_cannot_both_be_asked_for():
    with pytest.raises(SetupError, match="either --tool-details or --tool-details-for"):
        flags_of("--tool-details --tool-details-for search")
