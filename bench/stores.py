"""What a paced stream costs Redis and Postgres, for sizing a deployment."""

from contextlib import closing

import psutil

from bench import load
from bench.contenders import GRAPHWIRE, Setup, cpu_seconds, program, serving
from bench.cpu import PACED, scaled
from bench.report import Plan, number, row, table, unless_missing
from tests.support.servers import Postgres, Redis

_CHECKPOINT_BYTES = """SELECT sum(pg_total_relation_size(oid))::float FROM pg_class
    WHERE relkind = 'r' AND relname LIKE 'checkpoint%'"""


def stores(plan: Plan) -> None:
    work = scaled(plan, PACED)
    title = f"{work.streams} paced streams of {work.job.tokens} tokens, with Redis's append-only file on"
    table(title, "Spent by", "Per token", "Per run")
    with (
        unless_missing(),
        Postgres(program) as postgres,
        Redis(program, postgres.folder, "--appendonly", "yes") as redis,
        serving([GRAPHWIRE], Setup(checkpointer=postgres.url, store=redis.url)) as (server,),
    ):
        load.warm_up(server, work)
        rounds, before = plan.rounds(2), _totals(server, redis, postgres)
        for _ in range(rounds):
            load.cost(server, work)
        for name, total in _totals(server, redis, postgres).items():
            spent = (total - before[name]) / rounds
            row(name, number(spent / work.tokens), number(spent / work.runs))


def _totals(server, redis, postgres):
    import psycopg
    from redis import Redis as Client

    main = psutil.Process(postgres.process.pid)
    # Backends that have exited are counted in their parent's `children_*` times.
    seconds = sum(sum(each.cpu_times()[:4]) for each in (main, *main.children()))
    with closing(Client.from_url(redis.url)) as client, psycopg.connect(postgres.url) as db:
        return {
            "The worker, CPU µs": server.cpu() * 1e6,
            "Redis, CPU µs": cpu_seconds(redis.process.pid) * 1e6,
            "Redis, bytes of memory": client.info("memory")["used_memory"],
            "Postgres, CPU µs": seconds * 1e6,
            "Postgres, bytes on disk": db.execute(_CHECKPOINT_BYTES).fetchone()[0],
        }
