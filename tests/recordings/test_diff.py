"""What `diff` ignores, and what it shows."""

import asyncio
import uuid

import pytest
from hypothesis import HealthCheck, given, settings
from langchain_core.tools import tool
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Send, interrupt

from graphwire import Done, Policy, Stage, Start, Task, cite, stage
from graphwire.recordings import Recording, diff
from graphwire.testing import Reply, call, play
from tests.support.chat import IO, tagged
from tests.support.generated import Generated, plans

io = IO(asynchronous=True)


def compare(old, new, *, text=True, **options):
    return diff(*(play(graph, "Hello", **options).recording for graph in (old, new)), text=text)


def says(reply, name="answer"):
    return io.speaker(name, tagged(reply))


def reports(name, *stages):
    return name, lambda state: [stage(each, "done") for each in stages] and None


def test_ids_timing_and_cuts_into_tokens_are_ignored():
    def build(reply):
        note = "note", lambda state: get_stream_writer()({"request": str(uuid.uuid4())})
        return io.graph(note, says(reply))

    assert not compare(build(Reply(["Thirty da", "ys."])), build(Reply(list("Thirty days."), delay=0.002)))


def _delayed(name, seconds):
    return Reply([seconds, f"{name} one ", seconds, "two"])


def _siblings(delays):
    return io.graph(*(says(_delayed(name, wait), name) for name, wait in delays.items()), parallel=True)


def _fan_out(delays):
    async def work(name):
        await tagged(_delayed(name, delays[name])).ainvoke("?")

    builder = StateGraph(MessagesState).add_node("work", work)
    return builder.add_conditional_edges(START, lambda _: [Send("work", name) for name in delays]).compile()


def _gathered(delays):
    async def work(state):
        await asyncio.gather(*(tagged(_delayed(*each)).ainvoke("?") for each in delays.items()))

    return io.graph(work)


def _tools(delays):
    @tool
    async def look(name: str) -> str:
        """Looks."""
        await asyncio.sleep(delays[name])
        stage(name, "done")
        return name

    asks = says(Reply(tool_calls=[call("look", name=name) for name in delays]))
    return io.graph(asks, ("tools", ToolNode([look])))


@pytest.mark.parametrize("build", [_siblings, _fan_out, _gathered, _tools])
def test_how_parallel_work_interleaved_is_ignored(build):
    delays = ({"a": 0.1, "b": 0.07}, {"a": 0.07, "b": 0.1})
    old, new = (play(build(each), "Hello", policy=Policy(tool_details=True)) for each in delays)
    assert not diff(old.recording, new.recording)


def test_a_change_inside_parallel_work_is_still_seen():
    changes = compare(_gathered({"a": 0.01, "b": 0.01}), _gathered({"a": 0.01, "c": 0.01}))
    assert '- answer "b one two"\n  + answer "c one two"' in str(changes)


def test_text_is_shown_from_where_it_parts_and_can_be_ignored():
    old, new = (io.graph(says("word " * 200 + ending)) for ending in ("thirty days", "sixty days"))
    (change,) = compare(old, new).changes
    assert [line[0] + line[-16:] for line in change.lines if line[0] != " "] == [
        '-ord thirty days"',
        '+word sixty days"',
    ]
    assert "sixty days" in str(compare(old, new))
    assert not compare(old, new, text=False)


def test_counts_by_type_and_by_task():
    report = str(compare(io.graph(reports("work", "a", "b")), io.graph(reports("work", "a")), text=False))
    assert "stage: 2 → 1" in report
    assert "work (events: 4 → 3)\n    stage a done\n  - stage b done" in report


def test_order_within_a_task():
    (change,) = compare(io.graph(reports("work", "a", "b")), io.graph(reports("work", "b", "a"))).changes
    assert change.title.startswith("work")


def test_order_of_tasks_in_a_row():
    sources = "sources", lambda state: cite(["faq"])
    (change,) = compare(io.graph(sources, says("Hi")), io.graph(says("Hi"), sources)).changes
    assert change.title == "Order of the tasks"


def test_a_hidden_node_more_changes_nothing():
    assert not compare(io.graph(says("Hi")), io.graph(("think", lambda state: None), says("Hi")))


def test_attribution():
    def build(left, right):
        children = (("left", io.graph(reports("work", left))), ("right", io.graph(reports("work", right))))
        return io.graph(*children, parallel=True)

    titles = [change.title for change in compare(build("a", "b"), build("b", "a"), text=False).changes]
    assert titles == [f"{side} › {side} › work (events: 3 → 3)" for side in ("left", "right")]


def test_the_ending():
    def fails(state):
        raise ValueError

    asks = io.graph(("work", lambda state: interrupt("?")), saver=True)
    first = compare(asks, io.graph(("work", fails)), text=False).changes[0]
    assert (first.title, first.lines) == ("Ending", ["- paused", "+ error (graph_error)"])


def test_an_answer_that_stopped_streaming():
    old, new = (play(io.graph(says("Hi")), "?", policy=Policy(committed_only=only)) for only in (False, True))
    assert "+ answer by answer" in str(diff(old.recording, new.recording, text=False))


def _stages(names):
    steps = [Stage(f"s{number}", "t", name, "done", "") for number, name in enumerate(names)]
    opened, closed = (Task("t", "work", "node", status) for status in ("start", "done"))
    return Recording.of([Start("r", "t", 1), opened, *steps, closed, Done("complete")])


def test_a_large_difference_gets_a_short_report():
    names = [str(number) for number in range(5000)]
    assert "another order" in str(diff(_stages(names), _stages(names[::-1])))
    report = str(diff(_stages(names), _stages([f"new {name}" for name in names])))
    assert len(report.splitlines()) < 30
    assert "- stage 0 done" in report
    assert "+ stage new 4999 done" in report


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(plan=plans.filter(lambda plan: "trouble='fails'" not in repr(plan)))
def test_a_generated_graph_is_the_same_with_sync_or_async_nodes_and_with_raw_parts(plan):
    def record(asynchronous, raw):
        run = play(Generated(plan, IO(asynchronous)).graph, "Hello", raw=raw)
        assert any(entry.raw for entry in run.recording.entries) == raw
        return run.recording

    changes = diff(record(False, raw=False), record(True, raw=True))
    assert not changes, str(changes)
