"""How late tokens arrive, and how many paced streams one core holds before they are too late."""

import asyncio
import os
import tempfile
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import replace
from statistics import median, median_high

import psutil

from bench import load
from bench.client import Request, connect, fetch, finished, until
from bench.contenders import FLOOR, GRAPHWIRE, Setup, program, serving
from bench.load import PACE, Delays, Gate, Work, percentile
from bench.protocols import new_id
from bench.report import Plan, number, numbers, row, table, unless_missing
from bench.served.job import Job
from tests.support.servers import Redis

LIMIT = 0.05
"""For later text, at the 99th percentile."""
_STAMPED = Job(150, PACE, stamped=True)
_COLUMNS = ("First token, median", "p99", "Later text, median", "p99")
_FIRST_GUESS, _MOST_STREAMS, _HALVINGS = 50, 1600, 3


def _paced(server, work) -> Delays:
    return load.delays(server, work.job, load.run(load.drive(server, work)))


def _cells(rounds):
    first, later = ([delay for each in rounds for delay in each[part]] for part in (0, 1))
    return numbers((median(first), percentile(first, 99), median(later), percentile(later, 99)), 1e3)


def delay(plan: Plan) -> None:
    job = replace(_STAMPED, tokens=plan.size(_STAMPED.tokens, 5))
    work, rounds = Work(job, plan.size(50), spread=plan.size(1, 0)), plan.rounds(2)
    table("From the model to the client, ms, with 50 streams at 50 tokens a second", "Server", *_COLUMNS)
    names = [name for name in plan.names if name != FLOOR and plan.wants(name)]
    with serving(names, Setup()) as servers:
        for server in servers:
            load.warm_up(server, work)
        results = load.interleaved(servers, rounds, lambda each: _paced(each, work))
    for name, result in zip(names, results, strict=True):
        row(name, *_cells(result))
    with tempfile.TemporaryDirectory() as folder:
        _two_workers(plan, "SQLite", f"sqlite:///{folder}/shared.db", work)
        with unless_missing(), Redis(program, folder) as redis:
            _two_workers(plan, "Redis", redis.url, work)


def _two_workers(plan, kind, store, work):
    if not plan.wants(f"graphwire on {kind}"):
        return
    with serving([GRAPHWIRE] * 2, Setup(store=store)) as (owner, other):
        load.warm_up(owner, work)
        load.warm_up(other, work)
        rounds = range(plan.rounds(2))
        if kind != "SQLite":
            row(f"graphwire on {kind}", *_cells([_paced(owner, work) for _ in rounds]))
        # Its reader must be there before the first token.
        job = replace(work.job, thinking=0.2)
        read = [load.run(_read_elsewhere(owner, other, replace(work, job=job))) for _ in rounds]
        cells = _cells([load.delays(other, job, responses) for responses in read])
        row(f"graphwire on {kind}, read on another worker", *cells)


async def _start_unread(server, job) -> Request:
    """Starts a run, and gives the request that reads it."""
    started = await fetch(server.port, server.protocol.start(new_id(), str(job))._replace(headers=()))
    return Request(f"/runs/{started.json()['run']}/events")


async def _read_elsewhere(owner, other, work):
    async def stream(number):
        await asyncio.sleep(work.spread * number / work.streams)
        return await fetch(other.port, await _start_unread(owner, work.job))

    return await asyncio.gather(*map(stream, range(work.streams)))


def readers(plan: Plan) -> None:
    columns = ("kB per idle reader", "CPU µs per token and reader", *_COLUMNS)
    table("Readers of one run at 50 tokens a second; delays in ms", "Readers", *columns)
    job = replace(_STAMPED, tokens=plan.size(250, 5))
    for count in (2,) if plan.tiny else (100, 500, 1000):
        with serving([GRAPHWIRE], Setup()) as (server,):
            load.warm_up(server, Work(job))
            grown, cpu, responses = load.run(_read_together(server, job, count))
            cells = _cells([load.delays(server, job, responses)])
            row(f"{count:,}", number(grown / count / 1e3), number(cpu / count / job.tokens * 1e6), *cells)


async def _read_together(server, job, count):
    gate = Gate(server)
    request = await _start_unread(server, replace(job, gate=gate.path))
    await gate.holds(1)
    before = server.memory()
    async with AsyncExitStack() as stack:
        responses = []
        for _ in range(count):
            responses.append((await stack.enter_async_context(connect(server.port))).send(request))
        await until(lambda: all(response.pieces for response in responses))
        grown, cpu = server.memory() - before, server.cpu()
        gate.open()
        for response in responses:
            await finished(response)
    return grown, server.cpu() - cpu, responses


def capacity(plan: Plan) -> None:
    title = f"Streams at 50 tokens a second on one core, with later text within {LIMIT * 1e3:.0f} ms (p99)"
    table(title, "Server", "Most that held", "p99, ms", "Fewest that did not", "p99, ms")
    for name in plan.names:
        if name != FLOOR and plan.wants(name):
            with serving([name], Setup()) as (server,), _on_cores_of_their_own(server):
                tried = _search(plan, server)
            held = max((count for count, late in tried.items() if late <= LIMIT), default=None)
            failed = min((count for count, late in tried.items() if late > LIMIT), default=None)
            pairs = (
                (count, number(tried[count] * 1e3)) if count else ("none", "") for count in (held, failed)
            )
            row(name, *(cell for pair in pairs for cell in pair))


def _search(plan, server):
    """Doubles the streams until they are late, then halves the gap. Gives the p99 of each number tried."""
    job, tried = replace(_STAMPED, tokens=plan.size(200, 5)), {}
    load.warm_up(server, Work(job))

    def holds(streams):
        work = Work(job, streams, spread=plan.size(2, 0))
        late = [percentile(_paced(server, work).later, 99) for _ in range(2)]
        if min(late) <= LIMIT < max(late):  # one stall of the machine should not decide it
            late.append(percentile(_paced(server, work).later, 99))
        tried[streams] = median_high(late)
        return tried[streams] <= LIMIT

    low, high = 0, plan.size(_FIRST_GUESS)
    while holds(high) and high < plan.size(_MOST_STREAMS):
        low, high = high, 2 * high
    for _ in range(plan.size(_HALVINGS, 0)):
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return tried


@contextmanager
def _on_cores_of_their_own(server):
    if not hasattr(os, "sched_setaffinity") or len(cores := sorted(os.sched_getaffinity(0))) < 2:
        yield
        return
    for thread in psutil.Process(server.process.pid).threads():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread.id, cores[-1:])
    os.sched_setaffinity(0, cores[:-1])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
