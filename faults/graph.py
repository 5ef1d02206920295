"""The graph that is served. A message is `VERB TAG WORDS STEPS PAD`, and a ledger records what the graph did.

`say` answers, `look` first calls a hidden model and a tool in a sync node, `pay` first asks for approval,
`slow` talks for long enough to be cancelled, and `fail` breaks off with a private exception.
"""

import asyncio
import json
import os
from pathlib import Path
from typing import NamedTuple

from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from faults.journal import LEDGER_VARIABLE, SECRET
from graphwire.testing import Reply, ScriptedModel


class State(MessagesState):
    private: str


class Order(NamedTuple):
    verb: str
    tag: str
    words: int
    steps: int
    pad: int


def _order(messages):
    verb, tag, *numbers = messages[-1].text.split()
    return Order(verb, tag, *map(int, numbers))


def _record(order, did, value):
    """One write to a file of this process's own, so that a kill cannot tear it."""
    with Path(os.environ[LEDGER_VARIABLE], f"{os.getpid()}.ledger").open("ab", buffering=0) as ledger:
        ledger.write(json.dumps({"tag": order.tag, "did": did, "value": value}).encode() + b"\n")


def _reply(messages):
    order = _order(messages)
    words = [f"{order.tag} ", *(f"字{number} " for number in range(order.words))]
    _record(order, "said", "".join(words))
    return Reply(
        ["<thi", f"nk>{SECRET}-thought</th", "ink>", *words],
        reasoning=f"{SECRET}-reasoning",
        delay=0.05 if order.verb == "slow" else 0.01,
        error=RuntimeError(f"{SECRET}-exception") if order.verb == "fail" else None,
    )


_speaker = ScriptedModel(_reply).with_config(tags=["final-answer"])
_grader = ScriptedModel(f"{SECRET}-grade")


@tool
def vault(key: str) -> str:
    """Reads a private record."""
    return f"{SECRET}-result"


async def work(state):
    order = _order(state["messages"])
    _record(order, "counted", str(order.steps))
    for step in range(order.steps):
        get_stream_writer()({"tag": order.tag, "step": step, "pad": "x" * order.pad})
        await asyncio.sleep(0.002)
    return {"private": f"{SECRET}-state"}


def look(state):
    _grader.invoke(state["private"])
    return {"private": vault.invoke({"key": f"{SECRET}-argument"})}


async def pay(state):
    order = _order(state["messages"])
    _record(order, "paid", interrupt({"pay": order.tag}))


async def answer(state):
    return {"messages": [await _speaker.ainvoke([SystemMessage(f"{SECRET}-prompt"), state["messages"][-1]])]}


def _route(state):
    verb = _order(state["messages"]).verb
    return verb if verb in ("look", "pay") else "answer"


graph = (
    StateGraph(State)
    .add_node(work)
    .add_node(look)
    .add_node(pay)
    .add_node(answer)
    .add_edge(START, "work")
    .add_conditional_edges("work", _route)
    .add_edge("look", "answer")
    .add_edge("pay", "answer")
    .compile()
)
