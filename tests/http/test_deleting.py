"""Deleting a thread while it is read, while the store is full, and after the claim has run out."""

import threading

import redis
from langgraph.checkpoint.memory import InMemorySaver

from graphwire import Done, Error, MemoryStore, Wire
from tests.support import lab
from tests.support.client import refusal
from tests.support.servers import Redis, wait_until


class Lagging(MemoryStore):
    """A second worker's view of the store, whose polls can be held up."""

    def __init__(self, store):
        vars(self).update(vars(store))
        self.answering = threading.Event()
        self.answering.set()
        self.held_up = False

    def without_waiting(self):
        return None

    def read(self, cursors):
        self.held_up = not self.answering.is_set()
        self.answering.wait(60)
        return super().read(cursors)


def test_a_follower_that_misses_the_ending_is_told_that_the_run_is_gone(serve, tmp_path):
    store = MemoryStore()
    lagging = Lagging(store)
    owner, other = (serve(Wire(lab.graph, store=each, checkpointer="memory")) for each in (store, lagging))
    with owner.start("t", message=f"hold {tmp_path}/never") as reader, other.follow(reader.run) as follower:
        follower.until_text("half")
        lagging.answering.clear()
        owner.delete("/threads/t").raise_for_status()
        lagging.answering.set()
        events = follower.rest()
    assert [(type(each), each.code) for each in events if each.type in ("done", "error")] == [
        (Error, "not_found")
    ]
    assert (events[-1].type, follower.ids[-1]) == ("error", None)
    assert refusal(other.get(f"/runs/{reader.run}/events")) == (404, "not_found")


def test_a_run_that_ends_in_the_middle_of_a_poll_is_not_taken_for_deleted(serve, tmp_path):
    store = MemoryStore()
    lagging = Lagging(store)
    owner, other = (serve(Wire(lab.graph, store=each, checkpointer="memory")) for each in (store, lagging))
    with (
        owner.start("t", message=f"endless {tmp_path}/count") as reader,
        other.follow(reader.run) as follower,
    ):
        follower.until_text("more")
        lagging.answering.clear()
        wait_until(lambda: lagging.held_up)
        owner.post("/threads/t/cancel", json={}).raise_for_status()
        lagging.answering.set()
        assert follower.rest() == reader.rest()
    assert follower.events[-1] == Done("cancelled")


def test_a_full_redis_is_unhealthy_and_can_still_be_emptied(serve, program, tmp_path):
    with Redis(program, tmp_path) as server, redis.Redis.from_url(server.url) as admin:
        client = serve(Wire(lab.graph, store=server.url))
        client.turn("big", message="flood 400")
        admin.config_set("maxmemory", admin.info("memory")["used_memory"] - 2_000_000)
        assert refusal(client.get("/healthz")) == (503, "store_unavailable")
        assert client.delete("/threads/big").status_code == 204
        assert client.get("/healthz").status_code == 200


def test_a_run_that_filled_redis_still_gets_a_stored_ending_and_can_be_deleted(serve, program, tmp_path):
    with Redis(program, tmp_path) as server, redis.Redis.from_url(server.url) as admin:
        client = serve(Wire(lab.graph, store=server.url), {"lease": 3})
        with client.start("t", message=f"endless {tmp_path}/count") as reader:
            reader.until_text("more")
            admin.config_set("maxmemory", 1)
            assert reader.rest()[-1].type == "error"
        assert client.replay(reader.run)[-1].code == "worker_lost"
        assert client.delete("/threads/t").status_code == 204


def test_a_delete_that_lost_its_claim_does_not_report_success(serve):
    store = MemoryStore()

    class Slow(InMemorySaver):
        def delete_thread(self, thread):
            store.release(store.thread(thread).active)  # as another worker does once the lease has run out

    client = serve(Wire(lab.graph, store=store, checkpointer=Slow()))
    client.turn("t", message="hi")
    assert refusal(client.delete("/threads/t")) == (503, "store_unavailable")
