"""One graph with a branch for each behaviour case. The user's message is `CASE JOURNAL`.

Nodes write what they really did to the journal, a file, so that it can be set against what a client saw.
"""

import asyncio
import uuid
from pathlib import Path

from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import RetryPolicy, Send, interrupt

from bench.served.graphs import ANSWER, report
from bench.served.model import JobModel, text_chunk

SECRET = "password=hunter2"
WORDS = 6
LONG = 40
BRANCHES = ("one", "two", "three")
_PACE = 0.03


def speech(name, words=WORDS):
    return [f"{name}-{position} " for position in range(words)]


def noted(journal, what):
    return Path(journal).read_text().split().count(what)


def _note(journal, what):
    with open(journal, "a") as file:
        print(what, file=file)


class _Speaker(JobModel):
    def _steps(self, messages):
        name, words, journal = messages[-1].text.split()
        _note(journal, f"call:{name}")
        for position, word in enumerate(speech(name, int(words))):
            yield _PACE
            if name == "flaky" and position == WORDS // 2 and noted(journal, "call:flaky") == 1:
                raise ConnectionError("The provider hung up.")
            _note(journal, "token")
            yield text_chunk(word)


def _request(state):
    return next(each for each in reversed(state["messages"]) if isinstance(each, HumanMessage)).text.split()


def _says(name, words=WORDS):
    async def node(state):
        prompt = f"{name or state['name']} {words} {_request(state)[1]}"
        return {"messages": [await _Speaker(streaming=True, tags=ANSWER).ainvoke(prompt)]}

    return node


class _Branch(MessagesState):
    name: str


def _worker(checkpointer=None):
    async def work(state):
        await report({"working_on": state["name"]})
        return await _says(None)(state)

    builder = StateGraph(_Branch, output_schema=MessagesState).add_node(work)
    return builder.add_edge(START, "work").compile(checkpointer)


async def _own_threads(state):
    child = _worker(InMemorySaver())

    async def call(name):
        config = {"configurable": {"thread_id": str(uuid.uuid4())}}
        await child.ainvoke({"messages": state["messages"], "name": name}, config)

    await asyncio.gather(*map(call, BRANCHES))


async def _fail(state):
    raise RuntimeError(f"Cannot connect with {SECRET}")


def _approved(action):
    async def node(state):
        interrupt(f"{action}?")
        await asyncio.sleep(10 * _PACE)
        _note(_request(state)[1], action)

    return node


def _route(state):
    case = _request(state)[0]
    if case == "fan_out":
        return [Send("worker", {"messages": state["messages"], "name": name}) for name in BRANCHES]
    return ["left", "right"] if case == "parallel" else case


def graph():
    nodes = {
        "left": _says("left"),
        "right": _says("right"),
        "worker": _worker(),
        "own_threads": _own_threads,
        "fail": _fail,
        "long": _says("long", LONG),
        "refund": _approved("refund"),
        "close": _approved("close"),
    }
    builder = StateGraph(MessagesState)
    for name, node in nodes.items():
        builder.add_node(name, node)
    builder.add_node("retry", _says("flaky"), retry_policy=RetryPolicy(initial_interval=0.05, jitter=False))
    return builder.add_conditional_edges(START, _route).add_edge("refund", "close").compile()
