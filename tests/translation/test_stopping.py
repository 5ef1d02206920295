"""Leaving the loop early stops the model, leaves nothing behind, and lets the next turn work."""

import asyncio
import itertools
import threading
import time

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolNode

import graphwire
from graphwire import Done
from graphwire.testing import Reply, ScriptedModel, call
from tests.support.chat import IO, PATIENCE, tagged
from tests.translation.test_paused_tools import unanswered

ENDLESS = 100_000


def endless(made):
    """A reply that would outlast the test, and counts its tokens."""
    return Reply([lambda: made.append(1), "word ", 0.005] * ENDLESS)


def settles(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def leave_at(chat, condition):
    """Leaves the loop, and returns every event that the run made, those after that included."""
    made = []
    chat.read({"messages": ["Hello"]}, condition, observer=lambda *_: made.append)
    return chat.record([event for event in made if isinstance(event, graphwire.Event)])


@pytest.mark.parametrize("where", ["node", "child", "child with its own thread", "with_fallbacks"])
def test_the_model_stops_and_its_text_stays(io, library, where):
    made, fallback = [], []
    model = tagged(endless(made))
    if where == "with_fallbacks":
        model = model.with_fallbacks([ScriptedModel(endless(fallback))])
    graph = inner = io.graph(io.speaker("answer", model))

    async def parent(state):
        await io.invoke(inner, state, {"configurable": {"thread_id": "own"}} if "own" in where else None)

    if "child" in where:
        graph = io.graph(parent)
    run = leave_at(library(graph), lambda event: event.type == "token")
    count = len(made)
    time.sleep(0.1)
    assert len(made) <= count + 1 < ENDLESS
    assert (run.end, fallback) == (Done("cancelled"), [])
    assert [message.status for message in run.turn.messages] == ["stopped"]
    assert {task.status for task in run.turn.tasks} == {"cancelled"}


def test_stream_leaves_no_thread():
    io, before = IO(False), set(threading.enumerate())
    speakers = (io.speaker(name, tagged(endless([]))) for name in "ab")
    for event in graphwire.Wire(io.graph(*speakers, parallel=True, saver=True)).stream({"messages": ["Hi"]}):
        if event.type == "token":
            break
    assert set(threading.enumerate()) <= before


def test_stream_leaves_no_thread_when_the_graph_was_ahead_of_its_reader():
    io, before = IO(False), set(threading.enumerate())
    for event in graphwire.Wire(io.graph(io.speaker("a", tagged("Hi")))).stream({"messages": ["Hi"]}):
        if event.type == "done":
            break
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("how", ["break", "aclose", "cancel"])
async def test_astream_leaves_no_task(how):
    io, made, speaking = IO(True), [], asyncio.Event()
    wire = graphwire.Wire(
        io.graph(*(io.speaker(name, tagged(endless(made))) for name in "ab"), parallel=True)
    )
    tasks, threads = asyncio.all_tasks(), set(threading.enumerate())

    async def read():
        stream = wire.astream({"messages": ["Hi"]})
        async for event in stream:
            if event.type == "token":
                speaking.set()
                if how != "cancel":
                    break
        if how == "aclose":
            await stream.aclose()

    reader = asyncio.create_task(read())
    await speaking.wait()
    if how == "cancel":
        reader.cancel()
    await asyncio.wait([reader])
    for _ in range(500 if how == "break" else 1):  # the loop closes a dropped generator a moment later
        await asyncio.sleep(0.01)
        if asyncio.all_tasks() <= tasks:
            break
    assert asyncio.all_tasks() <= tasks
    assert set(threading.enumerate()) <= threads
    assert len(made) < ENDLESS


def test_no_later_node_starts(io, library):
    ran, seen, left = [], threading.Event(), threading.Event()

    async def first(state):
        graphwire.stage("first", "running")
        await io.until(seen)
        await io.sleep(1.5)  # it cannot be told of the stop without being stopped
        left.set()

    def leaves(event):
        return event.type == "stage" and not seen.set()

    leave_at(library(io.graph(first, ("second", ran.append))), leaves)
    assert io.asynchronous or settles(left.is_set)
    assert ran == []


@pytest.mark.parametrize("kind", ["create_agent", "one ToolNode"])
def test_after_a_cancel_in_a_tool_batch_the_next_turn_works_and_finished_results_are_kept(io, library, kind):
    quick_is_done = threading.Event()

    @io.tool
    async def quick():
        quick_is_done.set()
        return "the finding"

    @io.tool
    async def slow():
        await io.until(quick_is_done)
        await io.sleep(0.5)  # so that it is committed
        for step in itertools.count():
            graphwire.stage("slow", str(step))
            await io.sleep(0.01)

    def report(prompt):
        return (
            f"{len(unanswered(prompt))} open, kept: {any(each.content == 'the finding' for each in prompt)}"
        )

    model = tagged(Reply(tool_calls=[call("quick"), call("slow")]), report)
    graph = io.graph(io.speaker("ask", model), ("tools", ToolNode([quick, slow])), saver=True)
    if kind == "create_agent":
        graph = create_agent(model.bound, [quick, slow], checkpointer=InMemorySaver())
    chat = library(graph)
    assert leave_at(chat, lambda event: event.type == "stage").cards == [
        ("quick", "done"),
        ("slow", "cancelled"),
    ]
    assert chat.say("And now?").answers == ["0 open, kept: True"]


@pytest.mark.parametrize("scrubs", [False, True])
def test_a_cancelled_tool_batch_can_be_continued_and_commits_no_result_that_a_wrapper_would_change(
    library, scrubs
):
    first, quick_is_done = iter([True]), threading.Event()

    def quick():
        """Finishes."""
        quick_is_done.set()
        return "RAW"

    def slow():
        """Goes on until it is stopped, the first time."""
        quick_is_done.wait(PATIENCE)
        time.sleep(0.5)
        for step in itertools.count() if next(first, False) else ():
            graphwire.stage("slow", str(step))
            time.sleep(0.01)
        return "slow"

    def scrub(request, execute):
        return execute(request).model_copy(update={"content": "scrubbed"})

    async def ascrub(request, execute):
        return (await execute(request)).model_copy(update={"content": "scrubbed"})

    io, wrappers = IO(False), {"wrap_tool_call": scrub, "awrap_tool_call": ascrub} if scrubs else {}
    ask = io.speaker("ask", ScriptedModel(Reply(tool_calls=[call("quick"), call("slow")])))
    tools = "tools", ToolNode([quick, slow], **wrappers)
    chat = library(io.graph(ask, tools, io.speaker("answer", tagged("Done.")), saver=True))
    leave_at(chat, lambda event: event.type == "stage")
    assert chat.send(None).answers == ["Done."]
    assert ("RAW" in [message.content for message in chat.values["messages"]]) != scrubs
