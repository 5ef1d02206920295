"""Targets for `graphwire run --record`. The upgrade test runs this file on other LangGraph versions."""

import time
from pathlib import Path

from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph

from graphwire import Policy, Wire, stage
from graphwire.testing import Reply, ScriptedModel


def _graph(*nodes, name=None):
    return StateGraph(MessagesState).add_sequence(nodes).add_edge(START, nodes[0].__name__).compile(name=name)


def _says(reply):
    def answer(state):
        ScriptedModel("SECRET plan").invoke("SECRET prompt")
        return {"messages": [ScriptedModel(reply).invoke("?", {"tags": ["final-answer"]})]}

    return _graph(answer)


def own_thread():
    def look_up(state):
        get_stream_writer()({"stage": "look up", "status": "start"})
        return {"messages": [ScriptedModel("It ships today.").invoke(state["messages"])]}

    def delegate(state):
        child = _graph(look_up, name="shipping")
        return {"messages": child.invoke(state, {"configurable": {"thread_id": "child"}})["messages"][-1:]}

    return Wire(_graph(delegate), Policy(answer_nodes=["look_up"]))


def private():
    # The emoji's surrogate pair is cut in two, as some providers do.
    reply = Reply(["Call 555", "-0100 ", "\ud83d", "\ude00 \u2028\x1b[2J[red]ok"])
    return _says(reply)


def redacted():
    return Wire(_says("Call 555-0100"), Policy(redact=lambda text: text.replace("555-0100", "[phone]")))


def broken_redaction():
    return Wire(_says("Some fatal text"), Policy(redact=lambda text: text if "fatal" not in text else 1 / 0))


def hangs():
    def work(state):
        stage("work", "start")
        Path("started").touch()
        time.sleep(60)

    return _graph(work)
