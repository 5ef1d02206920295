"""Watching changes nothing, and fails loudly where it could not see."""

import subprocess
import sys

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.output_parsers import JsonOutputParser
from langgraph.runtime import Runtime

import graphwire
from graphwire.capture.inputs import build_input
from graphwire.testing import ScriptedModel
from tests.support.chat import tagged


class Recorder(BaseCallbackHandler):
    def __init__(self):
        self.starts = []

    def on_chain_start(self, serialized, inputs, *, name, tags, metadata, **kwargs):
        self.starts.append((name, sorted(tags), sorted(metadata)))

    def on_chat_model_start(self, serialized, messages, **kwargs):
        self.starts.append("model")


def test_the_apps_callbacks_and_checkpoints_are_the_same(io, library):
    def build():
        return io.graph(("child", io.graph(io.speaker("answer", tagged("Hi")))), saver=True)

    def history(graph):
        states = graph.get_state_history({"configurable": {"thread_id": "thread"}})
        return [(s.metadata, s.next, [m.content for m in s.values.get("messages", ())]) for s in states]

    watched, plain, seen, expected = build(), build(), Recorder(), Recorder()
    chat = library(watched)
    chat.say(config={"callbacks": [seen]})
    config = {"callbacks": [expected], "configurable": {"thread_id": "thread"}}
    chat.run(io.invoke(plain, {"messages": ["Hello"]}, config))
    assert seen.starts == expected.starts
    assert history(watched) == history(plain)


def test_a_runnable_node_is_invoked_not_streamed(io, library):
    """Streamed, this parser would accept the broken JSON."""
    chain = (lambda state: state["messages"]) | ScriptedModel("not json") | JsonOutputParser()
    assert library(io.graph(("parse", chain))).say().end.type == "error"


def test_config_and_context_reach_the_graph(io, library):
    def work(state, config, runtime: Runtime):
        return {"messages": [("ai", f"{config['configurable']['tone']} {runtime.context['user']}")]}

    run = library(io.graph(work)).say(config={"configurable": {"tone": "Dear"}}, context={"user": "Ann"})
    assert run.answers == ["Dear Ann"]


def test_outside_a_run_the_graph_streams_as_before(io, library):
    graph = io.graph(("work", lambda _: graphwire.stage("work", "done")))
    library(graph).say()
    assert list(graph.stream({"messages": []}, stream_mode="custom")) == [
        {"stage": "work", "status": "done", "text": ""}
    ]


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        ("Runtime.merge = Runtime.merge.__wrapped__", "progress from a child graph"),
        ("del ModelWatch.tap_output_iter", "tokens"),
        ("Pregel.stream.__code__ = Pregel.stream.__code__.replace(co_qualname='Moved.stream')", "progress"),
    ],
)
def test_a_change_in_langgraphs_internals_is_refused_by_version(change, lost):
    program = f"""
from langgraph.pregel import Pregel
from langgraph.runtime import Runtime
from graphwire.capture import internals, selfcheck
from graphwire.capture.model_watch import ModelWatch
internals._install()
{change}
selfcheck.check_capture()
"""
    failed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert f"UnsupportedVersion: graphwire cannot capture {lost}" in failed
    assert " on langgraph 1." in failed


def test_a_graph_with_no_place_for_the_users_text_names_the_field(io):
    from typing import TypedDict

    graph = io.graph(("work", lambda _: None), state=TypedDict("State", {"question": str, "query": str}))
    for policy in (graphwire.Policy(), graphwire.Policy(message_key="typo")):
        with pytest.raises(graphwire.SetupError, match="message_key"):
            build_input(graph, policy, "Hello", None)
    policy = graphwire.Policy(message_key="query", input_keys=["question"])
    assert build_input(graph, policy, "Hello", {"question": "?"}) == {"question": "?", "query": "Hello"}
    with pytest.raises(graphwire.BadInput, match="approved"):
        build_input(graph, policy, "Hello", {"approved": True})
