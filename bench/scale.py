"""Many sync runs, many idle streams, long threads, long replays, and start-up."""

import asyncio
import time
from statistics import median

from bench import load
from bench.client import Request, fetch
from bench.contenders import FLOOR, GRAPHWIRE, Setup, serving
from bench.load import Gate, Work
from bench.protocols import new_id
from bench.report import Plan, beside_first, number, numbers, row, table
from bench.served.graphs import payloads_of
from bench.served.job import Job, stamps

_SAMPLES = 15


def sync_nodes(plan: Plan) -> None:
    job = Job(plan.size(20), 0.1, stamped=True)
    work = Work(job, plan.size(200))
    title = f"{work.streams} runs of sync nodes, sent at once; each model takes {job.tokens * job.pace:g} s"
    table(title, "Server", "Most models streaming at once", "Seconds for all")
    names = [name for name in plan.names if name != FLOOR and plan.wants(name)]
    with serving(names, Setup("sync_chat")) as servers:
        for server in servers:
            load.warm_up(server, work)
            began = time.monotonic()
            responses = load.run(load.drive(server, work))
            wall = time.monotonic() - began
            load.check(server, job, responses)
            row(server.name, _most_at_once(server, job, responses), number(wall))


def _most_at_once(server, job, responses):
    firsts = [stamps("".join(map(server.protocol.text, each.frames())))[0][1] for each in responses]
    return max(sum(first <= at < first + job.tokens * job.pace for first in firsts) for at in firsts)


def idle(plan: Plan) -> None:
    count = plan.size(300)
    table(
        f"Resident memory with {count} open streams whose models are silent",
        "Server",
        "MB before",
        "kB per stream",
    )
    with serving(plan.names, Setup()) as servers:
        for server in servers:
            load.warm_up(server, Work(Job()))
            before = server.memory()
            grown = load.run(_memory_while_idle(server, count)) - before
            row(server.name, number(before / 1e6), number(grown / count / 1e3))


async def _memory_while_idle(server, count):
    gate = Gate(server)
    work = Work(Job(2, gate=gate.path), count)
    driving = asyncio.create_task(load.drive(server, work))
    await gate.holds(count)
    memory = server.memory()
    gate.open()
    load.check(server, work.job, await driving)
    return memory


def threads(plan: Plan) -> None:
    lengths = (plan.size(10), plan.size(1000, 4))
    table("One more turn of 20 tokens: server CPU, ms (times the floor)", "Turns so far", *plan.names)
    with serving(plan.names, Setup("long_chat")) as servers:
        ours, reads = servers[plan.names.index(GRAPHWIRE)], []
        for turns in lengths:
            ids = {server: _thread_of(server, turns) for server in servers}
            costs = load.interleaved(servers, plan.rounds(7), lambda s, ids=ids: _one_more_turn(s, ids[s]))
            row(f"{turns:,}", *beside_first(costs, 1e3))
            reads.append(ids[ours])
        table(
            "graphwire, ms at the client", "Turns so far", "Request to `start`", "Newest 10 turns of history"
        )
        samples = load.interleaved(reads, plan.size(_SAMPLES), lambda id: load.run(_start_and_page(ours, id)))
        for turns, each in zip(lengths, samples, strict=True):
            row(f"{turns:,}", *numbers(map(median, zip(*each, strict=True)), 1e3))


def _thread_of(server, turns):
    thread = new_id()
    if server.name == GRAPHWIRE:  # its log needs every turn
        load.cost(server, Work(Job(forget=True), turns=turns - 1), thread)
    load.cost(server, Work(Job(size=turns, forget=True)), thread)
    return thread


def _one_more_turn(server, thread):
    return load.cost(server, Work(Job()), thread).cpu


async def _start_and_page(server, thread):
    turn = await fetch(server.port, server.protocol.start(thread, str(Job())))
    load.check(server, Job(), [turn])
    page = await fetch(server.port, Request(f"/threads/{thread}?limit=10"))
    history = page.json()
    answers = [event["text"] for event in history["events"] if event["type"] == "token"]
    if len(answers) != min(10, history["turns"]) or not all(map(Job().is_whole, answers)):
        raise load.BrokenAnswer(f"The history page holds {answers}.")
    return turn.pieces[0][0] - turn.sent, page.pieces[-1][0] - page.sent


def replay(plan: Plan) -> None:
    columns = ("MB sent", "Server CPU, ms", "ms at the client", "Growth of resident memory, MB")
    table("Reading a finished run from its start", "Events", *columns)
    with serving([GRAPHWIRE], Setup("steps")) as (server,):
        for size in (plan.size(10_000), plan.size(100_000, 20)):
            job = Job(size=size)
            (live,) = load.run(load.drive(server, Work(job)))
            load.check(server, job, [live])
            request = Request(f"/runs/{next(live.frames()).data['run']}/events")
            samples = [_replayed(server, request, live.body) for _ in range(plan.rounds(5))]
            cpu, wall, grown = zip(*samples, strict=True)
            cells = (len(live.body) / 1e6, median(cpu) * 1e3, median(wall) * 1e3, sum(grown) / 1e6)
            row(f"{payloads_of('steps', job):,}", *numbers(cells))


def _replayed(server, request, expected):
    cpu, memory = server.cpu(), server.memory()
    response = load.run(fetch(server.port, request))
    if response.body != expected:
        raise load.BrokenAnswer("The replay differs from the live stream.")
    return server.cpu() - cpu, response.pieces[-1][0] - response.sent, server.memory() - memory


def start_up(plan: Plan) -> None:
    def until_first_answer(name):
        began = time.monotonic()
        with serving([name], Setup()) as (server,):
            load.cost(server, Work(Job()))
            return time.monotonic() - began

    table("From the command to the first whole answer (times the floor)", "", *plan.names)
    row("Seconds", *beside_first(load.interleaved(plan.names, plan.rounds(3), until_first_answer), 1))
