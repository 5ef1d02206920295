"""A graph that does what its message says, for tests of serving. Files steer it, so it may be in any process.

`hold PATH`     says half its answer, and the rest once PATH exists
`endless PATH`  talks until stopped, adding a byte to PATH for each token
`pay PATH`      reports progress, asks two questions, then adds a line to PATH
`block SECONDS` blocks the event loop
`flood COUNT`   writes that many 10 kB values
anything else   is echoed, with the number of user messages that the model was given
"""

import asyncio
import time
from pathlib import Path

import aiosqlite
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

import graphwire
from graphwire.testing import Reply, ScriptedModel


def _command(messages):
    verb, _, rest = messages[-1].text.partition(" ")
    return verb, rest


def _add(path, text):
    with open(path, "a") as file:
        file.write(text)


async def _exists(path):
    while not Path(path).exists():
        await asyncio.sleep(0.01)


def _reply(messages):
    verb, path = _command(messages)
    if verb == "hold":
        return Reply(["前半 ", "half ", lambda: _exists(path), "and ", 0.06, "the ", 0.06, "rest"])
    if verb == "endless":
        return Reply(["more ", lambda: _add(path, "."), 0.01] * 12_000)
    return f"{sum(isinstance(each, HumanMessage) for each in messages)}: {messages[-1].text}"


_model = ScriptedModel(_reply).with_config(tags=["final-answer"])


async def _act(state):
    verb, rest = _command(state["messages"])
    if verb == "pay":
        graphwire.stage("check", "done")
        if [interrupt("Pay?"), interrupt("Really?")] == ["yes", "yes"]:
            _add(rest, "paid\n")
    elif verb == "block":
        time.sleep(float(rest))
    elif verb == "flood":
        for number in range(int(rest)):
            get_stream_writer()(f"{number} {'x' * 10_000}")
            await asyncio.sleep(0.001)


async def _answer(state):
    return {"messages": [await _model.ainvoke(state["messages"])]}


builder = StateGraph(MessagesState).add_sequence([("act", _act), ("answer", _answer)]).add_edge(START, "act")
graph = builder.compile()


def one_node(node, **options):
    return StateGraph(MessagesState).add_node("node", node).add_edge(START, "node").compile(**options)


def stuck():
    """Its sync node outlasts any test."""
    return one_node(lambda state: (graphwire.stage("work", "start"), time.sleep(170))[1])


async def with_async_saver():
    return builder.compile(checkpointer=AsyncSqliteSaver(await aiosqlite.connect("own.db")))


async def by_header(request):
    return request.headers.get("x-user")
