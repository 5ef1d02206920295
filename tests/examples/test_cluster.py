"""The cluster example: two workers on Redis and Postgres, behind nginx."""

from contextlib import ExitStack
from types import SimpleNamespace

import psycopg
import pytest

from graphwire import Done, SetupError, Wire
from graphwire.events import check_events
from tests.http import faults
from tests.support import lab
from tests.support.client import Client, refusal, text, yes
from tests.support.servers import ROOT, Nginx, Postgres, Redis, Serve, free_port, wait_until

FLAGS = "--auth", "examples.cluster.auth:current_user", "--limit", "lease=10", "--limit", "heartbeat=0.3"


@pytest.fixture(scope="module")
def cluster(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        enter = stack.enter_context
        redis, postgres = enter(Redis(program, folder, "--appendonly", "yes")), enter(Postgres(program))
        env = {
            "GRAPHWIRE_STORE": redis.url,
            "GRAPHWIRE_CHECKPOINTER": postgres.url,
            "API_TOKENS": "ann:secret",
        }
        workers = [Serve(folder, "tests.support.lab:graph", *FLAGS, env=env) for _ in range(2)]
        site = (ROOT / "examples/cluster/nginx.conf").read_text().replace("8080;", "{port};")
        for worker in workers:
            stack.push(worker.launch())
        for port, worker in zip(("8001;", "8002;"), workers, strict=True):
            site = site.replace(f"127.0.0.1:{port}", f"{worker.start().url.removeprefix('http://')};")
        # The one change to nginx's defaults, so that a test can outlast it.
        nginx = enter(Nginx(program, folder, f"proxy_read_timeout 2s;\n{site}"))
        front, one, two = clients = [enter(Client(server.url)) for server in (nginx, *workers)]
        for client in clients:
            client.headers["authorization"] = "Bearer secret"
        yield SimpleNamespace(front=front, one=one, two=two, workers=workers, redis=redis, postgres=postgres)


def test_nginx_passes_tokens_at_once_and_heartbeats_outlast_its_timeout(cluster, tmp_path):
    with cluster.front.start("proxied", message=f"hold {tmp_path}/go") as reader:
        reader.until_text("前半 half").until(lambda _: reader.pings >= 20)
        (tmp_path / "go").touch()
        events = reader.rest()
    check_events(events)
    assert [cluster.front.replay(reader.run, 2) for _ in cluster.workers] == [events[2:]] * 2
    assert cluster.front.get("/threads", headers={"authorization": "Bearer wrong"}).status_code == 401


def test_racing_approvals_pay_once(cluster, tmp_path):
    faults.check_racing_approvals(cluster.one, cluster.two, tmp_path)


def test_any_worker_cancels(cluster, tmp_path):
    faults.check_cancel_from_afar(cluster.one, cluster.two, tmp_path)


def test_delete_removes_the_checkpoints(cluster):
    cluster.one.turn("deleted", message="hi")
    with psycopg.connect(cluster.postgres.url, autocommit=True) as db:
        query = "SELECT 1 FROM checkpoints WHERE thread_id = 'deleted'"
        assert db.execute(query).rowcount
        cluster.two.delete("/threads/deleted").raise_for_status()
        assert not db.execute(query).rowcount


def test_a_run_rides_out_a_restart_of_redis(cluster, tmp_path):
    with (
        cluster.one.start("restart", message=f"hold {tmp_path}/go") as reader,
        cluster.two.follow(reader.run) as follower,
    ):
        follower.until_text("half")
        cluster.redis.stop()
        (tmp_path / "go").touch()
        for response in (cluster.two.get("/healthz"), cluster.two.submit("other", message="hi")):
            assert refusal(response) == (503, "store_unavailable")
        cluster.redis.start()
        assert follower.rest() == reader.rest()
    check_events(reader.events)
    assert (text(reader.events), reader.events[-1]) == ("前半 half and the rest", Done("complete"))


def test_a_pause_outlives_a_restart_of_postgres(cluster, tmp_path):
    asked = cluster.one.turn("paused", message=f"pay {tmp_path}/paid")
    cluster.postgres.stop()
    assert refusal(cluster.one.submit("paused", resume=yes(asked))) == (503, "store_unavailable")
    cluster.postgres.start()
    for client in (cluster.one, cluster.two):
        wait_until(lambda client=client: client.submit("unknown", retry=True).status_code == 409)
    assert cluster.two.turn("paused", resume=yes(asked))[-1].type == "paused"


def test_the_other_worker_ends_a_killed_one_s_run(cluster, tmp_path):
    try:
        faults.check_kill_and_retry(cluster.workers[0], cluster.one, lambda: cluster.two, tmp_path)
    finally:
        cluster.workers[0].start()


def test_a_postgres_that_is_not_there_is_named_without_its_password():
    with pytest.raises(SetupError, match="Cannot reach the Postgres") as refused:
        Wire(lab.graph, checkpointer=f"postgresql://me:secret@127.0.0.1:{free_port()}/db")
    assert "secret" not in str(refused.value)
