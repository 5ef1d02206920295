"""`graphwire serve` in real processes, which are killed, frozen and told to stop."""

import signal
import socket
import sys
from contextlib import suppress

import psutil
import pytest
from typer.testing import CliRunner

from graphwire import Done, SetupError, SqliteStore
from graphwire.cli import app as command
from graphwire.cli.server import Settings, build_app
from graphwire.events import check_events
from graphwire.store import WouldBlock, frames
from tests.http import faults
from tests.support.client import Client, refusal, text, yes
from tests.support.servers import ROOT, Process, Serve, wait_until

LAB = "tests.support.lab:graph"


def test_two_workers_share_sqlite_through_races_a_freeze_and_a_kill(tmp_path):
    servers = [Serve(tmp_path, LAB, "--limit", "lease=3").launch() for _ in range(2)]
    with servers[0] as first, servers[1] as second, Client(first.url) as one, Client(second.url) as two:
        faults.check_racing_approvals(one, two, tmp_path)
        faults.check_cancel_from_afar(one, two, tmp_path)

        with one.start("frozen", message=f"hold {tmp_path}/thaw") as reader:
            reader.until_text("half")
            freeze_outside_a_write(first, SqliteStore(tmp_path / "graphwire.db"))
            (tmp_path / "thaw").touch()
            ended = two.replay(reader.run)
            first.signal(signal.SIGCONT)
            assert reader.rest() == ended == one.replay(reader.run)
        check_events(ended)
        assert (ended[-1].code, text(ended)) == ("worker_lost", "前半 half ")

        faults.check_kill_and_retry(first, one, lambda: two, tmp_path)


def freeze_outside_a_write(server, store):
    """A process that is frozen in a transaction locks the file for all, which is another test's subject."""
    while True:
        server.signal(signal.SIGSTOP)
        wait_until(lambda: psutil.Process(server.process.pid).status() == psutil.STATUS_STOPPED)
        with suppress(WouldBlock):
            return store.without_waiting().cancel("no run")
        server.signal(signal.SIGCONT)


def test_a_restarted_worker_ends_its_old_runs_and_keeps_pauses(tmp_path):
    with Serve(tmp_path, LAB, "--limit", "lease=3") as server, Client(server.url) as client:
        asked = client.turn("pay", message=f"pay {tmp_path}/paid")
        faults.check_kill_and_retry(server, client, lambda: server.start() and client, tmp_path)
        assert client.turn("pay", resume=yes(client.turn("pay", resume=yes(asked))))[-1] == Done("complete")

        assert refusal(client.get("/threads", headers={"host": "rebound.test"})) == (400, "wrong_host")
        assert client.get("/threads", headers={"host": "localhost:1"}).status_code == 200


def test_a_graph_that_refuses_async_calls_is_served_with_sync(tmp_path):
    with Serve(tmp_path, "tests.cli.graphs:sync_only_tool", "--sync") as server, Client(server.url) as client:
        events = client.turn("t", message="hi")
    assert (text(events), events[-1].type) == ("In sync.", "done")


def test_sigterm_gives_runs_their_grace_then_an_error(tmp_path):
    target = "tests.support.lab:with_async_saver"
    with Serve(tmp_path, target, "--limit", "grace=8") as server, Client(server.url) as client:
        unwatched = client.submit("unwatched", message=f"hold {tmp_path}/never").json()["run"]
        with (
            client.start("quick", message=f"hold {tmp_path}/go") as quick,
            client.start("slow", message=f"hold {tmp_path}/never") as slow,
        ):
            server.signal(signal.SIGTERM)
            wait_until(lambda: client.get("/healthz").status_code == 503)
            (tmp_path / "go").touch()
            assert refusal(client.submit("late", message="hi")) == (503, "shutting_down")
            assert (quick.rest()[-1], slow.rest()[-1].code) == (Done("complete"), "shutdown")
        assert server.process.wait(60) == 0
    stored = frames.decode(SqliteStore(tmp_path / "graphwire.db").read([(unwatched, 0)])[0])
    check_events(stored + quick.events + slow.events)
    assert stored[-1].code == "shutdown"
    assert sorted(path.name for path in tmp_path.glob("*.db")) == ["graphwire.db", "own.db"]


def test_a_mounted_app_also_ends_its_runs_and_a_stuck_node_cannot_hold_the_process(tmp_path):
    (tmp_path / "host.py").write_text(
        "import fastapi, graphwire\n"
        "from tests.support import lab\n"
        "app = fastapi.FastAPI()\n"
        "api = graphwire.Wire(lab.stuck()).asgi(auth=lab.by_header, limits=graphwire.Limits(grace=0.2))\n"
        "app.mount('/agent', api)\n"
    )
    uvicorn = [sys.executable, "-m", "uvicorn", "host:app", "--port", "0", "--app-dir", str(ROOT)]
    with Process(uvicorn, tmp_path, r"running on (\S+)") as server:
        with Client(f"{server.ready()[1]}/agent") as client, client.start("t", message="hi") as reader:
            reader.until(lambda _: reader.events and reader.events[-1].type == "stage")
            server.signal(signal.SIGINT)
            check_events(reader.rest())
        assert (reader.events[-1].code, server.process.wait(60)) == ("shutdown", 0)


def test_several_workers_serve_one_port_and_stop_together(tmp_path):
    flags = "--workers", "2", "--auth", "tests.support.lab:by_header", "--limit", "grace=0.2"
    with Serve(tmp_path, LAB, *flags) as server, Client(server.url) as client:
        client.headers["connection"] = "close"
        assert [text(client.turn("t", message="hi")) for _ in range(4)] == [f"{n}: hi" for n in (1, 2, 3, 4)]
        assert client.get("/threads/t", headers={"x-user": "bob", "host": "any.test"}).status_code == 404
        with client.start("t", message=f"hold {tmp_path}/never") as reader:
            server.process.terminate()
            assert reader.rest()[-1].code == "shutdown"
        assert server.process.wait(60) == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--host 0.0.0.0", "needs --auth"),
        ("--limit size=1", "no limit 'size'"),
        ("--limit grace=soon", "grace must be a number"),
        ("--log-level loud", "--log-level"),
        ("--port {taken}", "Cannot listen"),
    ],
)
def test_a_wrong_flag_names_its_cause(flags, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(
            command, ["serve", LAB, *flags.format(taken=taken.getsockname()[1]).split()]
        )
    assert isinstance(result.exception, SetupError)
    assert cause in str(result.exception)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"store": "memory", "workers": 2}, "cannot share `memory`"),
        ({"checkpointer": "memory", "workers": 2}, "cannot share `memory`"),
        ({"checkpointer": "redis://host"}, "Unknown checkpointer 'redis'"),
        ({"auth": "tests.support.lab:nobody"}, "Cannot load --auth"),
        ({"auth": "tests.support.lab:graph"}, "takes a function"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(settings, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SetupError, match=cause):
        build_app(Settings(LAB, **settings), wait=None)
