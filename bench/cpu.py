"""Server CPU over HTTP: on the three workloads that have targets, in the dialects, and on wider inputs."""

import copy
import os
from dataclasses import replace
from statistics import median

from bench import load
from bench.contenders import AG_UI, DEV, GRAPHWIRE, Setup, program, serving
from bench.load import PACE, Work
from bench.protocols import AgUi, AiSdk, Native
from bench.report import Plan, beside_first, number, ratios, row, table, unless_missing
from bench.served.job import Job
from graphwire.testing import Reply
from tests.support.providers import ProviderServer
from tests.support.servers import Postgres, Redis

PACED = Work(Job(200, PACE), streams=50, spread=0.5)
UNPACED = Work(Job(2000), streams=10)
SHORT = Work(Job(20), streams=10, turns=10)
WORKLOADS = {
    "50 streams at 50 tokens a second": (PACED, 7),
    "10 streams of 2,000 unpaced tokens": (UNPACED, 5),
    "100 answers of 20 tokens": (SHORT, 5),
}
"""Each with its number of rounds."""

_BRIEFLY_PACED = replace(PACED, job=Job(100, PACE))
_FEW = replace(SHORT, turns=5)
_SQLITE = Setup(checkpointer="sqlite:///checkpoints.db")
_GRAPHS = {
    "`ChatOpenAI`, 10 × 300 tokens": (Setup("openai"), Work(Job(300), streams=10)),
    "Sync nodes, 10 × 500 tokens": (Setup("sync_chat"), Work(Job(500), streams=10)),
    "An agent with 50 tool calls": (Setup("agent"), Work(Job(size=10), streams=3)),
    "500-way fan-out": (Setup("fan_out"), Work(Job(size=500))),
    "Nesting ten deep": (Setup("nested"), Work(Job(), streams=10)),
    "Chinese text, 10 × 500 tokens": (Setup(), Work(Job(500, language="zh"), streams=10)),
    "20 progress payloads of 100 kB": (Setup("progress"), Work(Job(size=1000), streams=2)),
    "SQLite checkpointer, 20 tokens": (_SQLITE, _FEW),
}


def scaled(plan: Plan, work: Work) -> Work:
    job = replace(work.job, tokens=plan.size(work.job.tokens, 5), size=plan.size(work.job.size))
    return Work(job, plan.size(work.streams), plan.size(work.turns), 0 if plan.tiny else work.spread)


def costs_of(servers, work, rounds):
    for server in servers:
        load.warm_up(server, work)
    return load.interleaved(servers, rounds, lambda server: load.cost(server, work))


def _cells(costs, unit):
    return beside_first([[cost.cpu for cost in each] for each in costs], unit)


def _spread(ours, theirs):
    found = ratios([cost.cpu for cost in ours], [cost.cpu for cost in theirs])
    return f"{median(found):.2f} ({min(found):.2f} to {max(found):.2f})"


def http(plan: Plan) -> None:
    results = {}
    with serving(plan.names, Setup()) as servers:
        table("Server CPU, µs per token (times the floor)", "Work", *plan.names)
        for name, (full, rounds) in WORKLOADS.items():
            if plan.wants(name):
                work = scaled(plan, full)
                costs = costs_of(servers, work, plan.rounds(rounds))
                results[name] = work, dict(zip(plan.names, costs, strict=True))
                row(name, *_cells(costs, 1e6 / work.tokens))
    pairs = [(GRAPHWIRE, plan.names[0]), *([(AG_UI, GRAPHWIRE)] if plan.peers else [])]
    table("Median ratio (range over rounds)", "Work", *(" ÷ ".join(pair) for pair in pairs))
    for name, (_, costs) in results.items():
        row(name, *(_spread(costs[one], costs[other]) for one, other in pairs))
    table("Bytes of body per token", "Work", *plan.names[1:])
    for name, (work, costs) in results.items():
        row(name, *(number(costs[each][-1].bytes / work.tokens) for each in plan.names[1:]))


def dialects(plan: Plan) -> None:
    with serving([GRAPHWIRE], Setup()) as (server,):
        speakers = [copy.copy(server) for _ in range(3)]
        for speaker, protocol in zip(speakers, (Native(), AgUi(), AiSdk()), strict=True):
            speaker.protocol = protocol
        table("Server CPU, µs per token (times native)", "Work", "native", "AG-UI", "AI SDK")
        for name, (full, rounds) in WORKLOADS.items():
            if plan.wants(name):
                work = scaled(plan, _BRIEFLY_PACED if full is PACED else full)
                row(name, *_cells(costs_of(speakers, work, plan.rounds(rounds)), 1e6 / work.tokens))


def wide(plan: Plan) -> None:
    table("Server CPU, ms per run (times the floor)", "Work", *plan.names)
    with ProviderServer(_provider_reply) as provider:
        os.environ["BENCH_PROVIDER"] = provider.url
        for name, (setup, work) in _GRAPHS.items():
            if plan.wants(name):
                _wide_rows(plan, setup, {name: work})
    works = {"Redis and Postgres, 20 tokens": _FEW, "Redis and Postgres, 50 paced × 100": _BRIEFLY_PACED}
    if works := {name: work for name, work in works.items() if plan.wants(name)}:
        with unless_missing(), Postgres(program) as postgres, Redis(program, postgres.folder) as redis:
            _wide_rows(plan, Setup(checkpointer=postgres.url, store=redis.url), works)


def _wide_rows(plan, setup, works):
    names = [name for name in plan.names if name != DEV or setup.checkpointer == "memory"]
    with serving(names, setup) as servers:
        for name, full in works.items():
            work = scaled(plan, full)
            cells = _cells(costs_of(servers, work, plan.rounds(3)), 1e3 / work.runs)
            row(name, *cells, *["n/a"] * (len(plan.names) - len(names)))


def _provider_reply(request):
    return Reply(Job.parse(request["messages"][-1]["content"]).words())
