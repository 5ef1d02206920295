"""Failure is clean, and a recovery leaves one answer."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import RetryPolicy

import graphwire
from graphwire.testing import Reply, ScriptedModel, call
from tests.support.chat import tagged

HALF = Reply("Half an ", error=ConnectionError("SECRET host"))
RETRY = RetryPolicy(initial_interval=0, jitter=False)


def fails_once():
    errors = iter([ConnectionError("SECRET")])

    def maybe_fail(state=None):
        if error := next(errors, None):
            raise error

    return maybe_fail


def test_text_stays_parts_close_and_the_cause_goes_only_to_the_log(io, connect, caplog):
    async def answer(state):
        graphwire.stage("write", "running")
        await io.invoke(tagged(HALF), "?")

    run = connect(io.graph(answer)).say()
    assert (run.answers, run.statuses("message")) == (["Half an "], ["start", "stopped"])
    assert (run.statuses("task"), run.turn.steps[0].progress) == (["start", "failed"], "failed")
    assert run.end.code == "model_error"
    assert "SECRET" not in run.wire
    (record,) = (each for each in caplog.records if run.end.ref in each.getMessage())
    assert "SECRET host" in str(record.exc_info[1])


def test_a_public_error_puts_its_words_on_the_wire(io, connect):
    def refuse(state):
        raise graphwire.PublicError("That order is closed.")

    end = connect(io.graph(("outer", io.graph(refuse)))).say().end
    assert (end.code, end.message) == ("app_error", "That order is closed.")


def test_the_recursion_limit(connect):
    builder = StateGraph(MessagesState).add_node("loop", lambda _: None).add_edge(START, "loop")
    graph = builder.add_edge("loop", "loop").compile().with_config(recursion_limit=3)
    assert connect(graph).say().end.code == "recursion_limit"


def test_a_tool_that_raises(connect):
    def explode():
        """Fails."""
        raise ValueError("SECRET")

    run = connect(create_agent(ScriptedModel(Reply(tool_calls=[call("explode")])), [explode])).say()
    assert (run.cards, run.end.code) == ([("explode", "failed")], "tool_error")


@pytest.mark.parametrize("how", ["with_retry", "with_fallbacks", "RetryPolicy"])
def test_a_recovery_retracts_the_half_answer(io, connect, how):
    model, options = tagged(HALF, "Whole"), {}
    if how == "with_retry":
        model = model.with_retry(wait_exponential_jitter=False)
    elif how == "with_fallbacks":
        model = model.with_fallbacks([tagged("Whole")])
    else:
        options = {"retry_policy": RETRY}
    run = connect(io.graph(io.speaker("answer", model), **options)).say()
    assert (run.answers, run.statuses("message")) == (["Whole"], ["start", "retracted", "start", "done"])
    assert run.statuses("task") == ["start", "done"]


def test_a_retry_after_the_model_finished_repeats_neither_text_nor_progress(io, connect):
    model, maybe_fail = tagged("First", "Second"), fails_once()

    async def answer(state):
        graphwire.stage("write", "running")
        reply = await io.invoke(model, "?")
        maybe_fail()
        graphwire.stage("write", "done")
        return {"messages": [reply]}

    run = connect(io.graph(answer, retry_policy=RETRY)).say()
    assert (run.answers, run.statuses("stage")) == (["Second"], ["running", "done"])


@pytest.mark.parametrize("child", ["attached", "attached, no saver", "own thread", "own thread and saver"])
def test_a_retried_parent_shows_its_childs_work_once(io, connect, child):
    model, maybe_fail = ScriptedModel("Child text"), fails_once()

    async def work(state):
        graphwire.stage("work", "done")
        await io.invoke(model, "?")

    graph = io.graph(work, maybe_fail, saver=child == "own thread and saver")

    async def parent(state):
        await io.invoke(graph, state, {"configurable": {"thread_id": "own"}} if "own" in child else None)

    run = connect(
        io.graph(parent, retry_policy=RETRY, saver="no saver" not in child), subtask_text=True
    ).say()
    assert (run.texts, len(run.of("stage"))) == ([("parent/parent/work", "Child text")], 1)
    assert {each.status for each in run.turn.tasks} == {"done"}


def test_a_retried_entrypoint_shows_its_tasks_work_once(io, connect):
    maybe_fail = fails_once()

    @task
    @io.node
    async def write():
        graphwire.stage("write", "done")
        await io.invoke(tagged("Task text"), "?")

    @entrypoint(checkpointer=InMemorySaver(), retry_policy=RETRY)
    @io.node
    async def flow(text: str):
        await io.result(write())
        maybe_fail()

    run = connect(flow).say()
    assert (run.answers, len(run.of("stage"))) == (["Task text"], 1)


@pytest.mark.parametrize("by", ["except", "error_handler"])
def test_a_failure_that_the_graph_handles_leaves_only_its_apology(io, connect, by):
    apology = {"messages": [AIMessage("Sorry.")]}

    async def answer(state):
        try:
            await io.invoke(tagged(HALF), "?")
        except ConnectionError:
            if by == "except":
                return apology
            raise

    run = connect(io.graph(answer, **({"error_handler": lambda _: apology} if by != "except" else {}))).say()
    assert (run.answers, run.end.type) == (["Sorry."], "done")


def test_a_failed_sub_task_that_its_parent_survives_is_marked(io, connect):
    child = io.graph(io.speaker("work", ScriptedModel(HALF)), name="child")

    async def parent(state):
        with pytest.raises(ConnectionError):
            await io.invoke(child, state)

    run = connect(io.graph(parent), subtask_text=True).say()
    assert [(each.name, each.status) for each in run.turn.tasks] == [
        *(("parent", "done"), ("child", "failed"), ("work", "failed"))
    ]
    assert [(each.text, each.status) for each in run.turn.messages] == [("Half an ", "stopped")]


def test_a_call_that_times_out_gives_way_to_the_next(library, driver):
    async def answer(state):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(tagged(Reply(["Slow", 60.0])).ainvoke("?"), 0.2)
        return {"messages": [await tagged("Quick").ainvoke("?")]}

    graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
    run = library(graph).say()
    # A sync driver cannot run an async node, and says so in one error.
    assert (run.answers, run.end.type) == (([], "error") if driver == "stream" else (["Quick"], "done"))


def test_a_model_stream_that_the_node_leaves_keeps_its_text(io, connect):
    def answer(state):
        stream = tagged("Enough said already").stream("?")
        next(stream)
        stream.close()

    run = connect(io.graph(answer)).say()
    assert [(each.text, each.status) for each in run.turn.messages] == [("Enough ", "stopped")]


def test_continuing_a_failed_run_retracts_the_half_answer_and_repeats_no_progress(io, library):
    model = tagged(HALF, "Whole")

    async def answer(state):
        graphwire.stage("write", "running")
        return {"messages": [await io.invoke(model, "?")]}

    chat = library(io.graph(answer, saver=True))
    failed = chat.say()
    run = chat.send(None)
    assert (run[0].resumes, run.answers, run.of("stage")) == (failed[0].run, ["Whole"], [])
    assert [step.progress for step in run.turn.steps] == ["done"]
    with pytest.raises(graphwire.NotPending):
        chat.send(None)


def test_continuing_a_failed_run_sends_the_answer_that_it_had_committed(io, library):
    chat = library(io.graph(io.speaker("answer", ScriptedModel("Committed")), fails_once(), saver=True))
    assert chat.say().answers == []
    assert chat.send(None).answers == ["Committed"]


def test_the_failures_log_line_has_the_run_the_thread_and_the_user_but_no_text(io, library, caplog):
    def refuse(state):
        raise graphwire.PublicError(f"No to {state['messages'][-1].content}")

    run = library(io.graph(refuse)).say("PRIVATE", user="ann")
    (line,) = (each.getMessage() for each in caplog.records if each.levelname == "ERROR")
    assert line == f"app_error ref={run.end.ref} run={run[0].run} thread='thread' user='ann'"
