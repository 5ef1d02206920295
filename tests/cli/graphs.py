"""Graphs for the command's tests, which load this file as a target."""

import asyncio
import os
import sqlite3
import threading
import time
from typing import Any, TypedDict

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

import graphwire
from graphwire.testing import Reply, ScriptedModel, call


class Plain(TypedDict, total=False):
    question: str
    topic: str
    handle: Any
    answer: str


def parallel(*nodes, state=Plain):
    builder = StateGraph(state)
    for node in nodes:
        builder.add_node(node).add_edge(START, node.__name__)
    return builder


def model(*script):
    return ScriptedModel(*script, tags=["final-answer"])


async def echo():
    loop = asyncio.get_running_loop()

    async def answer(state):
        assert asyncio.get_running_loop() is loop
        return {"answer": f"{state['topic']}: {state['question']}"}

    return parallel(answer)


def noisy():
    print("noise from the factory")

    def answer(state):
        print("noise from a node")
        os.system("echo noise from a child process")
        return {"answer": model("Quiet, 安静.").invoke("").text}

    return parallel(answer)


def asks():
    def lock(state):
        return {"handle": threading.Lock()}

    def confirm(state):
        with state["handle"]:
            return {"answer": f"Got {interrupt('Send it?')!r} and {interrupt('To whom?')!r}."}

    return StateGraph(Plain).add_sequence([lock, confirm]).add_edge(START, "lock")


def asks_two_at_once():
    def left(state):
        return {"topic": repr(interrupt({"question": "Which size?", "options": ["small", "large"]}))}

    def right(state):
        return {"handle": repr(interrupt({"question": "Which size of box?", "options": ["small", "large"]}))}

    def report(state):
        return {"answer": f"item={state['topic']} box={state['handle']}"}

    return parallel(left, right).add_node(report).add_edge(["left", "right"], "report")


def on_sqlite():
    from langgraph.checkpoint.sqlite import SqliteSaver

    return asks_two_at_once().compile(SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False)))


def sync_only_tool():
    from langchain.agents import create_agent
    from langchain_core.tools import BaseTool

    class Look(BaseTool):
        name: str = "look"
        description: str = "Looks."

        def _run(self):
            return "looked"

        async def _arun(self):
            raise NotImplementedError("look does not support async")

    return create_agent(ScriptedModel(Reply(tool_calls=[call("look")]), "In sync."), [Look()])


def sync_only_agent():
    from langchain.agents import create_agent
    from langchain.agents.middleware import wrap_model_call

    @wrap_model_call
    def passes(request, handler):
        return handler(request)

    return create_agent(ScriptedModel("In sync."), middleware=[passes])


def stuck():
    def answer(state):
        graphwire.stage("think", "start", "Thinking hard")
        return {"answer": model(Reply(["Half an ", "answer", 600.0])).invoke("").text}

    return parallel(answer)


def endless():
    def answer(state):
        return {"answer": model(Reply("word " * 60_000, delay=0.01)).invoke("").text}

    return parallel(answer)


def waits_for_file():
    """Two answers that are both half written until the file `go` appears."""

    def wait():
        deadline = time.monotonic() + 120
        while not os.path.exists("go") and time.monotonic() < deadline:
            time.sleep(0.02)

    def writer(name):
        def node(state):
            graphwire.stage(name, "start", f"Writing {name}")
            reply = model(Reply([f"{name}-one ", wait, f"{name}-two \x1b[2J[red]x[/red]"])).invoke("")
            return {"messages": [reply]}

        node.__name__ = name
        return node

    return parallel(writer("left"), writer("right"), state=MessagesState)


def gated_agent():
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware

    def pay(amount: int) -> str:
        """Pays."""
        return f"Paid {amount}."

    script = ScriptedModel(Reply(tool_calls=[call("pay", amount=5)]), lambda messages: messages[-1].text)
    return create_agent(script, [pay], middleware=[HumanInTheLoopMiddleware({"pay": True})])
