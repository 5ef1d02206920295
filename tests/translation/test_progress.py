"""Progress arrives while the node is working, in its place, as it was when written."""

import threading

from langchain.agents import create_agent
from langchain_core.callbacks import adispatch_custom_event, dispatch_custom_event
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langgraph.config import get_stream_writer
from langgraph.prebuilt import ToolRuntime
from langgraph.runtime import Runtime
from langgraph.types import StreamWriter

import graphwire
from graphwire.testing import Reply, ScriptedModel, call
from tests.support.chat import tagged


def test_progress_and_the_first_token_arrive_while_the_node_is_working(io, library):
    seen = {"stage": threading.Event(), "token": threading.Event()}

    async def work(state):
        graphwire.stage("retrieve", "running")
        await io.until(seen["stage"])
        await io.invoke(tagged(Reply(["First", io.wait_for(seen["token"]), " last"])), "?")

    run = library(io.graph(work)).say(on_event=lambda event: event.type in seen and seen[event.type].set())
    assert (run.answers, run.end.type) == (["First last"], "done")


def test_a_card_appears_before_its_call_runs_and_a_tools_progress_before_it_ends(io, library):
    seen = {"tool": threading.Event(), "data": threading.Event()}

    @io.tool
    async def search(runtime: ToolRuntime):
        runtime.stream_writer("halfway")
        await io.until(seen["data"])
        return "ok"

    first, rest = Reply(tool_calls=[call("search")]).pieces()
    model = ScriptedModel(Reply([first, io.wait_for(seen["tool"]), rest]), "Done")
    run = library(create_agent(model, [search])).say(on_event=lambda e: e.type in seen and seen[e.type].set())
    assert run.statuses("tool") == ["preparing", "running", "done"]
    assert run.path(run.of("data")[0].task) == "tools"


def test_every_way_to_write_arrives_in_order_and_before_the_text(io, connect):
    async def work(state, writer: StreamWriter, runtime: Runtime):
        graphwire.stage("retrieve", "done", text="Found", hits=3)
        get_stream_writer()({"stage": "rank", "status": "start"})
        writer([1, 2])
        runtime.stream_writer(None)
        if io.asynchronous:
            await adispatch_custom_event("chart", {"x": 1})
        else:
            dispatch_custom_event("chart", {"x": 1})
        graphwire.cite([{"id": "faq-01"}, Document("Body", id="faq-02")])
        await io.invoke(tagged("Text"), "?")

    run = connect(io.graph(work)).say()
    assert [event.type for event in run][2:10] == [
        *["stage"] * 2,
        *["data"] * 3,
        "citation",
        "message",
        "token",
    ]
    assert [(e.stage, e.status, e.text, e.data) for e in run.of("stage")] == [
        ("retrieve", "done", "Found", {"hits": 3}),
        ("rank", "start", "", None),
    ]
    assert [(e.name, e.value) for e in run.of("data")] == [(None, [1, 2]), (None, None), ("chart", {"x": 1})]
    assert [doc["id"] for doc in run.turn.sources] == ["faq-01", "faq-02"]
    assert [step.progress for step in run.turn.steps] == ["done", "done"]


def test_a_value_is_captured_when_it_is_written(io, connect):
    class Client:
        key = "SECRET"

    def work(state, writer: StreamWriter):
        value = {"seen": [], "client": Client(), "score": float("nan"), "text": "a\ud800"}
        writer(value)
        value["seen"].append("later")

    (data,) = connect(io.graph(work)).say().of("data")
    assert data.value == {"seen": [], "client": "Client", "score": None, "text": "a\ufffd"}


def test_equal_progress_may_repeat_in_one_attempt_and_in_a_new_turn(io, connect):
    def work(state, writer: StreamWriter):
        writer("tick")
        writer("tick")

    chat = connect(io.graph(("first", work), ("second", work), saver=True))
    assert [len(chat.say().of("data")) for _ in range(2)] == [4, 4]


def test_a_bare_thread_that_was_handed_the_writer_writes_for_its_own_node(io, connect):
    started = {name: threading.Event() for name in "ab"}

    def worker(name, other):
        async def work(state, writer: StreamWriter):
            started[name].set()
            await io.until(started[other])
            thread = threading.Thread(target=writer, args=[name])
            thread.start()
            thread.join()

        return name, work

    run = connect(io.graph(worker("a", "b"), worker("b", "a"), parallel=True)).say()
    assert sorted((run.path(event.task), event.value) for event in run.of("data")) == [("a", "a"), ("b", "b")]


def test_the_helpers_do_nothing_outside_a_run(io):
    def work(state):
        graphwire.stage("retrieve", "done")
        graphwire.cite([{"id": "faq-01"}])
        return {"messages": ["ran"]}

    assert work({}) == RunnableLambda(work).invoke({}) == {"messages": ["ran"]}
    assert io.graph(work).invoke({"messages": []})["messages"][0].content == "ran"
