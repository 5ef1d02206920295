"""The claim on a thread: approvals, keys, cancels and deletion."""

import asyncio
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import interrupt

import graphwire
from graphwire import Done, Message, Paused, Stage, Wire
from graphwire.events import check_events
from graphwire.runs.execution import Request
from graphwire.runs.runner import Order
from graphwire.testing import Reply, ScriptedModel, call
from tests.support import lab
from tests.support.client import answers, refusal, text, yes
from tests.support.servers import wait_until


def checkpointed(path):
    with closing(sqlite3.connect(path)) as db:
        return [thread for (thread,) in db.execute("SELECT DISTINCT thread_id FROM checkpoints")]


def test_a_busy_thread_refuses_a_second_run_but_a_repeated_key_joins(client, tmp_path):
    key, message = {"idempotency-key": "k/1"}, f"hold {tmp_path}/go"
    with client.start("t", key, message=message) as first, client.start("t", key, message=message) as second:
        assert refusal(client.submit("t", message="hi")) == (409, "thread_busy")
        (tmp_path / "go").touch()
        assert first.rest() == second.rest()
    assert client.submit("t", key, message=message).json()["run"] == first.run
    assert answers(client.history("t")) == ["前半 half and the rest"]


def test_racing_requests_with_one_key_make_one_run(client):
    with ThreadPoolExecutor(8) as pool:
        replies = list(
            pool.map(lambda _: client.submit("t", {"idempotency-key": "k"}, message="hi"), range(8))
        )
    (run,) = {reply.json()["run"] for reply in replies}
    assert text(client.replay(run)) == "1: hi"


def test_a_late_double_click_never_answers_the_next_question(client, tmp_path):
    first = client.turn("t", message=f"pay {tmp_path}/paid")
    second = client.turn("t", resume=yes(first))
    assert second[-1] == Paused()
    assert refusal(client.submit("t", resume=yes(first))) == (409, "not_pending")
    assert not (tmp_path / "paid").exists()
    assert client.turn("t", resume=yes(second))[-1] == Done("complete")
    assert refusal(client.submit("t", resume=yes(second))) == (409, "not_pending")
    assert (tmp_path / "paid").read_text() == "paid\n"
    assert sum(isinstance(event, Stage) for event in client.history("t")) == 1


def test_a_refusal_leaves_no_thread_and_does_not_spend_its_key(client):
    key = {"idempotency-key": "k"}
    assert refusal(client.submit("t", key, resume={"x": 1})) == (409, "not_pending")
    assert refusal(client.submit("t", key, retry=True)) == (409, "not_pending")
    assert (client.get("/threads").json(), client.get("/threads/t").status_code) == ({"threads": []}, 404)
    assert text(client.turn("t", headers=key, message="hi")) == "1: hi"


def test_a_new_message_abandons_the_question_and_answers_its_tool_call(serve):
    prompts, paid = [], []

    def pay() -> str:
        """Pays."""
        paid.append(interrupt("Pay?"))
        return "paid"

    model = ScriptedModel(Reply(tool_calls=[call("pay")]), lambda prompt: prompts.append(prompt) or "Fine.")
    client = serve(Wire(create_agent(model, [pay])))
    asked = client.turn("t", message="pay")
    assert text(client.turn("t", message="yes")) == "Fine."
    assert (paid, client.get("/threads/t").json()["interrupts"]) == ([], [])
    assert isinstance(prompts[0][2], ToolMessage)
    assert refusal(client.submit("t", resume=yes(asked))) == (409, "not_pending")


@pytest.mark.parametrize("where", ["the same worker", "another worker"])
def test_cancel_stops_the_model_keeps_the_text_and_frees_the_thread(serve, client, tmp_path, where):
    other = client if where == "the same worker" else serve()
    with client.start("t", message=f"endless {tmp_path}/count") as reader:
        reader.until_text("more more")
        assert other.post("/threads/t/cancel", json={"run": "an older one"}).json() == {"thread": "t"}
        assert other.post("/threads/t/cancel", json={}).json() == {"thread": "t", "run": reader.run}
        tokens = (tmp_path / "count").stat().st_size
        events = reader.rest()
    assert events[-1] == Done("cancelled")
    assert [event.status for event in events if isinstance(event, Message)] == ["start", "stopped"]
    assert text(other.turn("t", message="hi")) == "2: hi"
    assert answers(client.history("t"))[0] == text(events)
    assert (tmp_path / "count").stat().st_size == tokens
    assert other.post("/threads/t/cancel").json() == {"thread": "t"}


def test_delete_stops_the_run_and_removes_events_and_checkpoints(client, tmp_path):
    client.turn("kept", message="hi")
    with client.start("t", message=f"hold {tmp_path}/never") as reader:
        reader.until_text("half")
        assert client.delete("/threads/t").status_code == 204
        check_events(reader.rest())
    for response in (
        client.get("/threads/t"),
        client.get(f"/runs/{reader.run}/events"),
        client.delete("/threads/t"),
    ):
        assert refusal(response) == (404, "not_found")
    assert checkpointed(tmp_path / "graphwire-checkpoints.db") == ["kept"]
    assert text(client.turn("t", message="anew")) == "1: anew"


def test_retention_deletes_idle_threads_but_no_active_one(serve, tmp_path):
    client = serve(limits={"retention": 0.2})
    with client.start("active", message=f"hold {tmp_path}/go") as reader:
        reader.until_text("half")
        client.replay(client.submit("idle", message="hi").json()["run"])
        wait_until(lambda: client.get("/threads/idle").status_code == 404)
        assert checkpointed(tmp_path / "graphwire-checkpoints.db") == ["active"]
        (tmp_path / "go").touch()
        assert reader.rest()[-1] == Done("complete")


def test_a_node_that_blocks_the_loop_is_not_a_dead_worker(serve):
    owner, watcher = serve(limits={"lease": 4}), serve()
    with owner.start("t", message="block 6") as reader:
        events = watcher.replay(reader.run)
    check_events(events)
    assert events[-1] == Done("complete")


def test_two_hundred_sync_runs_make_progress_together(serve):
    everyone = threading.Barrier(200, timeout=90)
    client = serve(Wire(lab.one_node(lambda state: (everyone.wait(), None)[1])))
    runs = [client.submit(f"t{number}", message="hi").json()["run"] for number in range(200)]
    assert {client.replay(run)[-1] for run in runs} == {Done("complete")}


def test_a_pause_outlives_a_restart_even_if_the_graph_saves_in_memory(serve, tmp_path):
    graph = lab.builder.compile(checkpointer=(own := InMemorySaver()))
    asked = serve(Wire(graph)).turn("t", message=f"pay {tmp_path}/paid")
    restarted = serve(Wire(lab.builder.compile(checkpointer=InMemorySaver())))
    assert restarted.turn("t", resume=yes(restarted.turn("t", resume=yes(asked))))[-1] == Done("complete")
    assert (graph.checkpointer, list(own.list(None))) == (own, [])


def test_a_graph_keeps_its_own_sync_saver(serve, tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "own.db")) as saver:
        client = serve(Wire(lab.builder.compile(checkpointer=saver)))
        first = client.turn("t", message="one")[0].run
        assert text(client.turn("t", message="two")) == "2: two"
        assert text(client.turn("t", message="again", replaces=first)) == "1: again"
        assert checkpointed(tmp_path / "own.db") == ["t"]
        client.delete("/threads/t").raise_for_status()
    assert checkpointed(tmp_path / "own.db") == []
    assert not (tmp_path / "graphwire-checkpoints.db").exists()


async def test_astream_shares_the_log_and_the_claim_with_the_server(serve, tmp_path):
    wire = Wire(lab.graph, store="sqlite:///shared.db", checkpointer="sqlite:///shared.db")
    client, seen = serve(wire), []
    async for event in wire.astream({"messages": [f"hold {tmp_path}/never"]}, thread="t", user="ann"):
        seen.append(event)
        if event.type == "token" and "half" in event.text:
            assert refusal(client.submit("t", message="hi")) == (409, "thread_busy")
            await asyncio.to_thread(client.post, "/threads/t/cancel")
    assert (seen[-1], client.replay(seen[0].run)) == (Done("cancelled"), seen)


def test_a_closing_event_loop_ends_its_runs_in_an_error(tmp_path):

    wire = Wire(lab.graph, store="memory", checkpointer="memory")
    runs = wire.asgi(auth=graphwire.PUBLIC).api.runs

    async def start_and_leave():
        await runs.start(Order("t", Request({"messages": [f"hold {tmp_path}/never"]}), "ann"))
        await asyncio.sleep(0.1)

    asyncio.run(start_and_leave())
    events = asyncio.run(runs.history("ann", "t")).events
    check_events(events)
    assert events[-1].code == "shutdown"
