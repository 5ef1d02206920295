"""Opening stores, and what each does when its backend misbehaves."""

import sqlite3
import stat
from contextlib import closing

import pytest
import redis

from graphwire import SetupError, StoreUnavailable
from graphwire.store import Claim, MemoryStore, SqliteStore, WouldBlock, open_store, sqlite_file
from graphwire.store.redis import RedisStore
from tests.store.test_every_store import claim, tokens, whole_run
from tests.support.servers import Redis


def test_a_sqlite_url_is_relative_and_its_file_is_private(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whole_run(open_store("sqlite:///data/log.db"), "r1", 1)
    assert stat.S_IMODE((tmp_path / "data/log.db").stat().st_mode) == 0o600
    assert open_store(f"sqlite:///{tmp_path}/data/log.db").thread("t").last == "r1"


@pytest.mark.parametrize(
    "url", ["mysql://u:secret@h/db", "sqlite://x.db", "sqlite:///", "redis://u:secret@h:x", 7]
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(SetupError) as refused:
        open_store(url)
    assert "secret" not in str(refused.value)


def test_a_file_that_is_no_database_is_refused_by_name(tmp_path):
    (tmp_path / "notes.db").write_text("not a database, but long enough to be taken for one" * 9)
    with pytest.raises(SetupError, match=r"notes\.db"):
        SqliteStore(tmp_path / "notes.db")


def test_sqlite_refuses_a_newer_format(tmp_path):
    SqliteStore(tmp_path / "log.db")
    with closing(sqlite3.connect(tmp_path / "log.db")) as db, db:
        db.execute("UPDATE gw_format SET version = 99")
    with pytest.raises(SetupError, match=r"log\.db holds graphwire's format 99"):
        SqliteStore(tmp_path / "log.db")


def test_redis_refuses_a_newer_format(redis_server):
    store = RedisStore(redis_server.url, prefix="newer:")
    whole_run(store, "r1", 1)
    assert redis.Redis.from_url(redis_server.url).incrby("newer:format", 98) == 99
    for use in (lambda: RedisStore(redis_server.url, prefix="newer:"), lambda: claim(store, "r2")):
        with pytest.raises(SetupError, match="format 99"):
            use()


def test_redis_keeps_no_key_of_a_deleted_thread(redis_server):
    store = RedisStore(redis_server.url, prefix="deleted:")
    whole_run(store, "r1", 1, ending="paused", notes=["n"])
    claim(store, "holder", key="k")
    store.delete("t", "holder")
    assert redis.Redis.from_url(redis_server.url).keys("deleted:*") == [b"deleted:format"]


def test_a_locked_file_never_blocks_the_loop_and_never_hangs_a_thread(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_file, "PATIENCE", 0.05)
    store = SqliteStore(tmp_path / "log.db")
    with closing(sqlite3.connect(tmp_path / "log.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(WouldBlock):
            claim(store.without_waiting(), "r1")
        with pytest.raises(StoreUnavailable):
            claim(store, "r1")
        assert store.without_waiting().thread("t") is None
    assert claim(store, "r1").outcome == "claimed"


def test_redis_is_unavailable_while_full_or_down_and_then_goes_on(program, tmp_path):
    with Redis(program, tmp_path, "--appendonly", "yes") as server:
        store, admin = RedisStore(server.url), redis.Redis.from_url(server.url)
        claim(store, "r1")
        admin.config_set("maxmemory", 1)
        for write in (lambda: store.append([tokens("r1", 0, "a")]), lambda: claim(store, "r2", "t2")):
            with pytest.raises(StoreUnavailable):
                write()
        assert (store.runs(["r1"])[0].length, store.thread("t2")) == (0, None)
        server.stop()
        with pytest.raises(StoreUnavailable):
            store.thread("t")
        server.start()
        assert store.append([tokens("r1", 0, "a")]) == [True]


def test_a_forgetful_memory_store_keeps_only_recent_open_turns():
    store = MemoryStore(recent=2)
    whole_run(store, "waits", 1, thread="paused", ending="paused")
    store.claim(Claim("going", "active", None, 60))
    for number in range(9):
        whole_run(store, f"r{number}", 1, thread=f"t{number}")
    assert [thread.id for thread in store.threads(None, None, 99)] == ["t8", "t7", "paused"]
    assert [run is not None for run in store.runs(["waits", "going", "r8"])] == [True, True, False]
