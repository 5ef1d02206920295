"""A worker that stalls past its lease, and a store that fills up."""

import threading

from langgraph.checkpoint.memory import InMemorySaver

from graphwire import Done, MemoryStore, SqliteStore, StoreUnavailable, Wire, stage
from graphwire.events import check_events
from graphwire.store import frames, sqlite_file
from tests.support import lab
from tests.support.client import refusal, text
from tests.support.servers import wait_until


class CutOff(MemoryStore):
    """A worker's view of the store, which its keeper can no longer reach."""

    def __init__(self, store):
        vars(self).update(vars(store))

    def renew(self, runs, lease):
        raise StoreUnavailable

    def halted(self, runs):
        raise StoreUnavailable


def test_a_stalled_owner_can_write_neither_events_nor_checkpoints(serve):
    store, saver, thaw = MemoryStore(), InMemorySaver(), threading.Event()
    stalling = lab.one_node(lambda state: thaw.wait(60) and {"messages": [("ai", "stale")]})
    old = serve(Wire(stalling, store=CutOff(store), checkpointer=saver), {"lease": 3})
    new = serve(Wire(lab.graph, store=store, checkpointer=saver))
    with old.start("t", message="one") as reader:
        ended = new.replay(reader.run)
        new.turn("t", message="two")
        thaw.set()
        assert reader.rest() == ended
    assert ended[-1].code == "worker_lost"
    wait_until(lambda: not old.app.api.runs.runner.live)
    assert text(new.turn("t", message="three")) == "3: three"


def test_a_full_disk_gives_an_error_and_never_done(serve, tmp_path, monkeypatch):
    def connect_to_small_disk(path, *, waits, connect=sqlite_file.connect):
        db = connect(path, waits=waits)
        db.execute(f"PRAGMA max_page_count = {pages}")
        return db

    pages, store = 40, SqliteStore(tmp_path / "log.db")
    monkeypatch.setattr(sqlite_file, "connect", connect_to_small_disk)
    client = serve(Wire(lab.graph, store=store, checkpointer="memory"), {"lease": 3})
    with client.start("t", message="flood 100") as reader:
        check_events(reader.rest())
    assert reader.events[-1].code == "store_unavailable"
    assert refusal(client.submit("other", message="x" * 500_000)) == (503, "store_unavailable")
    assert client.get("/threads/other").status_code == 404
    pages = 10_000
    store.close()
    wait_until(lambda: "active" not in client.get("/threads/t").json())
    assert client.turn("t", message="hi")[-1] == Done("complete")


def test_a_sync_node_that_outlives_its_deleted_thread_leaves_no_checkpoint(serve):
    saver, deleted, ended = InMemorySaver(), threading.Event(), threading.Event()

    def slow(state):
        stage("work", "start")
        deleted.wait(60)
        return {"messages": [("ai", "private")]}

    def node(state):
        try:
            lab.one_node(slow).invoke(state)
        finally:
            ended.set()

    client = serve(Wire(lab.one_node(node), checkpointer=saver))
    with client.start("t", message="hi") as reader:
        reader.until(lambda _: any(event.type == "stage" for event in reader.events))
        client.delete("/threads/t").raise_for_status()
        check_events(reader.rest())
    deleted.set()
    assert ended.wait(60)
    assert (list(saver.list(None)), list(filter(None, saver.writes.values()))) == ([], [])


def test_events_that_cannot_be_encoded_fail_only_their_own_run(client, tmp_path, monkeypatch):
    def encode(events, after, encode=frames.encode):
        if "poison" in text(events):
            raise ValueError
        return encode(events, after)

    monkeypatch.setattr(frames, "encode", encode)
    with client.start("other", message=f"hold {tmp_path}/go") as reader:
        assert client.turn("t", message="poison")[-1].code == "internal"
        (tmp_path / "go").touch()
        assert reader.rest()[-1] == Done("complete")
