"""`stream` and `astream` over a store."""

import asyncio
import contextvars
import gc
import subprocess
import sys
import threading
from contextlib import aclosing

import pytest
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.config import get_config
from langgraph.types import Command, interrupt

import graphwire
from graphwire import BadInput, Done, NotFound, NotPending, SetupError, Stage, ThreadBusy, Wire
from graphwire.events import check_events
from graphwire.runs import in_process
from graphwire.runs.history import read_events
from graphwire.testing import Reply, ScriptedModel
from tests.support import lab
from tests.support.client import text
from tests.support.servers import ROOT, wait_until

HI = {"messages": ["hi"]}


class AsAsync:
    """`stream` behind the interface of `astream`, so that one test covers both."""

    def __init__(self, events):
        self._events = events

    def __aiter__(self):
        return self

    async def __anext__(self):
        for event in self._events:
            return event
        raise StopAsyncIteration

    async def aclose(self):
        self._events.close()


@pytest.fixture(params=["stream", "astream"])
def drive(request):
    def start(wire, *args, **options):
        events = getattr(wire, request.param)(*args, **options)
        return AsAsync(events) if request.param == "stream" else events

    return start


@pytest.fixture(params=[None, "sqlite"])
def store(request, tmp_path):
    return request.param and f"sqlite:///{tmp_path}/log.db"


async def whole(events):
    seen = [event async for event in events]
    check_events(seen)
    return seen


def talker(*replies, **options):
    model = ScriptedModel(*replies).with_config(tags=["final-answer"])
    return lab.one_node(lambda state: {"messages": [model.invoke(state["messages"])]}, **options)


def asker(state):
    graphwire.stage("check", "done")
    return {"messages": [("ai", interrupt("Go?"))]}


def our_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("graphwire")}


async def test_breaking_out_stops_the_model_and_the_next_turn_can_start_at_once(drive, store):
    tokens, before = [], (our_threads(), asyncio.all_tasks())
    wire = Wire(talker(Reply(["word ", lambda: tokens.append(1), 0.01] * 9000), "Next."), store=store)
    async for event in drive(wire, HI, thread="t"):
        if event.type == "token":
            break
    assert text(await whole(drive(wire, HI, thread="t"))) == "Next."
    await asyncio.sleep(0.05)
    said = len(tokens)
    await asyncio.sleep(0.05)
    assert (len(tokens), asyncio.all_tasks()) == (said, before[1])
    wait_until(lambda: our_threads() <= before[0], seconds=5)


async def test_closing_stores_the_ending(drive):
    wire = Wire(talker(Reply("word " * 9000, delay=0.01)), store="memory")
    async with aclosing(drive(wire, HI, thread="t")) as events:
        run = (await anext(events)).run
    stored = read_events(wire.store, [run])
    check_events(stored)
    assert (stored[-1], wire.store.thread("t").active) == (Done("cancelled"), None)


@pytest.mark.parametrize("loop_turns", range(1, 8))
async def test_cancelling_the_reader_at_any_step_frees_the_thread(loop_turns):
    wire = Wire(lab.one_node(lambda state: asyncio.run(asyncio.sleep(0.2))), store="memory")
    reader = asyncio.create_task(whole(wire.astream(HI, thread="t")))
    for _ in range(loop_turns):
        await asyncio.sleep(0)
    reader.cancel()
    with pytest.raises(asyncio.CancelledError):
        await reader
    assert (wire.store.thread("t").active, wire.store.thread("t").ending) == (None, "cancelled")


async def test_a_busy_thread_is_refused_at_the_first_step(drive, store):
    wire = Wire(talker(Reply("word " * 9000, delay=0.01)), store=store)
    async with aclosing(drive(wire, HI, thread="t")) as first:
        await anext(first)
        second = drive(wire, HI, thread="t")
        with pytest.raises(ThreadBusy):
            await anext(second)


async def test_a_refused_resume_leaves_nothing(drive):
    wire = Wire(lab.one_node(asker), store="memory", checkpointer="memory")
    with pytest.raises(NotPending):
        await anext(drive(wire, Command(resume="yes"), thread="t"))
    assert wire.store.thread("t") is None


async def test_another_wire_takes_the_resume_without_repeating_progress(drive, tmp_path):
    def worker():
        return Wire(
            lab.one_node(asker), None, f"sqlite:///{tmp_path}/a.db", checkpointer=f"sqlite:///{tmp_path}/b.db"
        )

    events = await whole(drive(worker(), HI, thread="t"))
    events += [event async for event in drive(worker(), Command(resume="yes"), thread="t")]
    check_events(events)
    assert (sum(isinstance(event, Stage) for event in events), text(events)) == (1, "yes")


async def test_a_sync_only_saver_serves_both_drivers_and_the_graph_is_unchanged(drive, tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "own.db")) as saver:
        graph = talker(lambda prompt: str(len(prompt)), checkpointer=saver)
        wire = Wire(graph)
        assert [text(await whole(drive(wire, HI, thread="t"))) for _ in range(2)] == ["1", "3"]
    assert (graph.checkpointer, type(saver)) == (saver, SqliteSaver)


async def test_the_thread_is_given_configured_or_made_up(drive):
    wire, config = Wire(talker("Hi.", checkpointer=InMemorySaver())), {"configurable": {"thread_id": 7}}
    threads = [(await whole(drive(wire, HI, **given)))[0].thread for given in ({}, {}, {"config": config})]
    assert (len(set(threads)), threads[2]) == (3, "7")
    with pytest.raises(BadInput, match="thread_id"):
        drive(wire, HI, thread="other", config=config)


async def test_a_user_s_thread_is_absent_to_others(drive):
    wire = Wire(talker("Hi."), store="memory")
    await whole(drive(wire, HI, thread="t", user="ann"))
    with pytest.raises(NotFound):
        await anext(drive(wire, HI, thread="t", user="bob"))


async def test_the_caller_s_context_reaches_the_nodes(drive):
    tenant = contextvars.ContextVar("tenant")
    tenant.set("acme")
    wire = Wire(lab.one_node(lambda state: {"messages": [("ai", tenant.get())]}))
    assert text(await whole(drive(wire, HI))) == "acme"


async def test_without_a_store_memory_stays_bounded_and_a_forgotten_pause_still_resumes(drive, monkeypatch):
    monkeypatch.setattr(graphwire.wire, "_THREADS_REMEMBERED", 3)
    wire = Wire(lab.one_node(asker), checkpointer="memory")
    for number in range(8):
        await whole(drive(wire, HI, thread=str(number)))
    assert len(wire._runner.store.threads(None, None, 99)) == 3
    assert text(await whole(drive(wire, Command(resume="yes"), thread="0"))) == "yes"


def test_one_wire_serves_many_threads_and_event_loops():
    wire, said = Wire(talker(Reply("one two three", delay=0.01))), []
    threads = [
        threading.Thread(target=lambda: said.append(text(asyncio.run(whole(wire.astream(HI))))))
        for _ in range(6)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert said == ["one two three"] * 6


def test_a_builder_is_refused_with_the_fix():
    with pytest.raises(SetupError, match="compile"):
        Wire(lab.builder)


def test_a_stream_that_is_left_open_does_not_hold_up_the_programs_exit():
    program = """
from graphwire import Wire
from graphwire.testing import Reply
from tests.runs.test_in_process import HI, talker
events = Wire(talker(Reply("word " * 9000, delay=0.02))).stream(HI)
print(next(event.type for event in iter(events.__next__, None) if event.type == "token"))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, timeout=90)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"token\n", b"")


def drop_in_a_cycle(wire):
    cycle = [wire.stream(HI, thread="t")]
    next(cycle[0])
    cycle.append(cycle)


def test_a_stream_that_the_collector_closes_on_the_graphs_own_thread_frees_its_thread():
    dropped = threading.Event()
    reply = Reply([lambda: dropped.wait(30), gc.collect, *["word ", 0.01] * 9000])
    wire = Wire(talker(reply), store="memory")
    drop_in_a_cycle(wire)
    dropped.set()
    wait_until(lambda: wire.store.thread("t").ending == "cancelled")


def test_a_stream_that_the_collector_closes_under_a_lock_frees_its_thread():
    wire = Wire(talker(Reply("word " * 9000, delay=0.01)), store="memory")
    drop_in_a_cycle(wire)
    with in_process._graph_threads._lock:
        gc.collect()
    wait_until(lambda: wire.store.thread("t").ending == "cancelled")


def test_inside_a_runnable_the_graph_gets_its_configurable():
    seen = []
    wire = Wire(lab.one_node(lambda state: seen.append(get_config()["configurable"].get("tenant"))))
    RunnableLambda(lambda _: list(wire.stream(HI))).invoke(None, {"configurable": {"tenant": "acme"}})
    assert seen == ["acme"]
