"""Streams, reconnects and history."""

import http.client
import socket
import sqlite3
import time
from contextlib import closing

import pytest
from langgraph.config import get_stream_writer

import graphwire
from graphwire import Done, Error, Start
from graphwire.events import check_events
from graphwire.store import frames, sqlite_file
from graphwire.testing import ScriptedModel
from tests.support import lab
from tests.support.client import SSE, answers, refusal, text, yes
from tests.support.servers import wait_until


def test_a_stream_is_plain_utf8_that_no_proxy_may_hold(client):
    response = client.submit("t", SSE, message="退货")
    assert response.headers["content-type"].startswith("text/event-stream")
    assert response.headers["x-accel-buffering"] == "no"
    assert "no-cache" in response.headers["cache-control"]
    assert response.content.startswith(b'id: 1\nevent: start\ndata: {"type":"start"')
    assert "退货".encode() in response.content
    assert b"\r" not in response.content
    events = frames.decode(response.content)
    check_events(events)
    assert client.get(f"/runs/{events[0].run}/events").content == response.content


def test_a_run_outlives_its_connection_and_any_position_gives_the_rest(client, tmp_path):
    with client.start("t", message=f"hold {tmp_path}/go") as first:
        first.until_text("half")
    page = client.get("/threads/t").json()
    assert (page["active"], page["events"]) == (first.run, [])
    with client.follow(first.run, first.ids[-1]) as second:
        (tmp_path / "go").touch()
        events = first.events + second.rest()
    check_events(events)
    assert text(events) == "前半 half and the rest"
    for after in range(len(events)):
        assert client.replay(first.run, after) == events[after:]
    path = f"/runs/{first.run}/events"
    assert client.get(path, params={"after": len(events)}).status_code == 204
    assert client.get(f"{path}?after=1", headers={"last-event-id": str(len(events))}).status_code == 204


def test_without_a_stream_the_answer_names_the_run(client):
    response = client.submit("t", message="hi", message_id="m1")
    assert response.status_code == 201
    events = client.replay(response.json()["run"])
    check_events(events)
    assert (events[0].message, events[0].message_id, text(events)) == ("hi", "m1", "1: hi")


def test_what_a_client_sees_is_already_in_the_file(client, tmp_path):
    log = graphwire.SqliteStore(tmp_path / "graphwire.db")
    with client.start("t", message=f"endless {tmp_path}/count") as reader:
        for seen in range(1, 12):
            reader.until(lambda _, seen=seen: len(reader.events) >= seen)
            assert log.runs([reader.run])[0].length >= seen


def test_a_silent_run_sends_heartbeats(serve, tmp_path):
    with serve(limits={"heartbeat": 0.05}).start("t", message=f"hold {tmp_path}/go") as reader:
        reader.until_text("half").until(lambda _: reader.pings >= 3)
        (tmp_path / "go").touch()
        check_events(reader.rest())


def test_history_comes_in_pages_of_whole_turns(client, tmp_path):
    for number in range(4):
        client.turn("t", message=f"m{number}")
    asked = client.turn("t", resume=yes(client.turn("t", message=f"pay {tmp_path}/paid")))
    newest = client.get("/threads/t?limit=2").json()
    assert [event["type"] for event in newest["events"]].count("start") == 3
    assert ([each["id"] for each in newest["interrupts"]], newest["turns"]) == (list(yes(asked)), 5)
    assert answers(client.history("t", limit=2, before=newest["next"])) == ["2: m1", "3: m2"]
    oldest = client.get("/threads/t?limit=2&before=2").json()
    assert ("next" in oldest, oldest["interrupts"]) == (False, newest["interrupts"])


def test_threads_are_listed_newest_first(client):
    for name in ("a", "线程?", "c"):
        client.turn(name.replace("?", "%3F"), message=f"about\n{name} " + "word " * 40)
    first = client.get("/threads?limit=2").json()
    second = client.get("/threads", params={"before": first["next"]}).json()
    assert [each["thread"] for each in first["threads"] + second["threads"]] == ["c", "线程?", "a"]
    assert "next" not in second
    (oldest,) = second["threads"]
    assert oldest["title"].startswith("about a word")
    assert len(oldest["title"]) == 80
    assert abs(oldest["updated"] - time.time()) < 600


def test_a_replaced_turn_and_those_after_it_leave_history_and_the_prompt(client, tmp_path):
    one, two, _ = (client.turn("t", message=word)[0].run for word in ("one", "two", "three"))
    with client.start("t", message=f"hold {tmp_path}/go", replaces=two) as reader:
        reader.until_text("half")
        assert answers(client.history("t") + reader.events) == ["1: one", "前半 half "]
        (tmp_path / "go").touch()
        reader.rest()
    assert refusal(client.submit("t", message="x", replaces=two)) == (404, "not_found")
    client.turn("t", message="edited again", replaces=reader.run)
    client.turn("t", message="next")
    assert answers(client.history("t")) == ["1: one", "2: edited again", "3: next"]
    client.turn("t", message="over", replaces=one)
    assert answers(client.history("t")) == ["1: over"]


def test_a_stalled_reader_holds_up_nobody_and_later_gets_everything(client):
    run = client.submit("t", message="flood 900").json()["run"]
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect((client.base_url.host, client.base_url.port))
        stalled.sendall(
            f"GET /runs/{run}/events HTTP/1.1\r\nx-user: ann\r\nConnection: close\r\n\r\n".encode()
        )
        events = client.replay(run)
        check_events(events)
        assert events[-1] == Done("complete")
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        response = http.client.HTTPResponse(stalled)
        response.begin()
        assert frames.decode(response.read()) == events


def test_long_text_is_split_and_another_oversized_event_fails_its_run(serve):
    model = ScriptedModel("长" * 3000).with_config(tags=["final-answer"])

    def node(state):
        if state["messages"][-1].text == "data":
            get_stream_writer()("x" * 3000)
        return {"messages": [model.invoke("")]}

    client = serve(graphwire.Wire(lab.one_node(node)), {"event_bytes": 2000})
    spoken, failed = client.turn("t", message="text"), client.turn("t", message="data")
    assert (text(spoken), spoken[-1]) == ("长" * 3000, Done("complete"))
    assert failed[-1].code == "event_too_large"
    assert max(len(graphwire.to_json(event)) for event in spoken + failed) <= 2000


@pytest.fixture
def lock_log(tmp_path, monkeypatch):
    """Makes the log refuse writes, as a stuck process would, until the connection closes."""
    monkeypatch.setattr(sqlite_file, "PATIENCE", 1)

    def lock():
        db = sqlite3.connect(tmp_path / "graphwire.db", timeout=30)
        db.execute("BEGIN IMMEDIATE")
        return closing(db)

    return lock


def test_a_short_outage_loses_nothing(lock_log, client, tmp_path):
    with client.start("t", message=f"hold {tmp_path}/go") as reader:
        reader.until_text("half")
        with lock_log():
            (tmp_path / "go").touch()
            assert refusal(client.submit("other", message="hi")) == (503, "store_unavailable")
            time.sleep(0.3)
        events = reader.rest()
    assert (text(events), events[-1]) == ("前半 half and the rest", Done("complete"))
    assert client.replay(reader.run) == events


def test_a_long_outage_ends_in_an_error_and_frees_the_thread(lock_log, serve, tmp_path):
    client = serve(limits={"lease": 3})
    with client.start("t", message=f"hold {tmp_path}/go") as reader:
        reader.until_text("half")
        with lock_log():
            (tmp_path / "go").touch()
            events = reader.rest()
    check_events(events)
    assert (events[-1].code, reader.ids[-1]) == ("store_unavailable", None)
    stored = client.replay(reader.run)
    assert (type(stored[0]), type(stored[-1]), text(stored)) == (Start, Error, text(events))
    wait_until(lambda: "active" not in client.get("/threads/t").json())
    assert client.turn("t", message="hi")[-1] == Done("complete")
