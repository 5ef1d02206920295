"""Puts work on a server, checks that every answer arrived whole, and says what it cost."""

import asyncio
import gc
import time
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import uvloop

from bench.client import Response, connect, until
from bench.contenders import FLOOR, Server
from bench.protocols import new_id
from bench.served.graphs import payloads_of
from bench.served.job import PAYLOAD_MARK, Job, stamps

PACE = 1 / 50
_SETTLE = 0.02


class BrokenAnswer(Exception):
    pass


@dataclass(frozen=True)
class Work:
    job: Job
    streams: int = 1
    """Connections that are open at once."""
    turns: int = 1
    """Runs on each, one after another, each on a new thread."""
    spread: float = 0
    """The streams start evenly over this many seconds."""

    @property
    def runs(self) -> int:
        return self.streams * self.turns

    @property
    def tokens(self) -> int:
        return self.runs * self.job.tokens


class Cost(NamedTuple):
    cpu: float
    wall: float
    bytes: int


def run(work: Coroutine[Any, Any, Any]) -> Any:
    """A pause of the client's collector would count as the server's delay."""
    gc.disable()
    try:
        return uvloop.run(work)
    finally:
        gc.enable()


async def drive(server: Server, work: Work, thread: str | None = None) -> list[Response]:
    async def stream(number: int) -> list[Response]:
        await asyncio.sleep(work.spread * number / work.streams)
        async with connect(server.port) as connection:
            requests = (server.protocol.start(thread or new_id(), str(work.job)) for _ in range(work.turns))
            return [await connection.fetch(request) for request in requests]

    return [each for lane in await asyncio.gather(*map(stream, range(work.streams))) for each in lane]


def check(server: Server, job: Job, responses: Sequence[Response]) -> None:
    protocol = server.protocol
    payloads = 0 if server.name == FLOOR else payloads_of(server.setup.graph, job)
    for response in responses:
        frames = list(response.frames())
        whole = job.is_whole("".join(map(protocol.text, frames))) and not any(map(protocol.is_error, frames))
        if not whole or response.body.count(PAYLOAD_MARK.encode()) != payloads:
            raise BrokenAnswer(f"{server.name} sent {response.body[-600:]!r}\n{server.log[-2000:]}")


def cost(server: Server, work: Work, thread: str | None = None) -> Cost:
    cpu, began = server.cpu(), time.monotonic()
    responses = run(drive(server, work, thread))
    wall = time.monotonic() - began
    time.sleep(_SETTLE)  # what a server does after its last byte counts too
    cpu = server.cpu() - cpu
    check(server, work.job, responses)
    return Cost(cpu, wall, sum(len(response.body) for response in responses))


def warm_up(server: Server, work: Work) -> None:
    job = replace(work.job, tokens=min(work.job.tokens, 20), pace=0, size=min(work.job.size, 2), gate="")
    cost(server, Work(job, streams=3))


def interleaved(contenders: Sequence[Any], rounds: int, measure) -> list[list[Any]]:
    """Each contender's results, by round. Who goes first changes each round."""
    results: list[list[Any]] = [[] for _ in contenders]
    for round in range(rounds):
        for turn in range(len(contenders)):
            index = (round + turn) % len(contenders)
            results[index].append(measure(contenders[index]))
    return results


class Delays(NamedTuple):
    """Seconds from when a token was due at the model until the client had it."""

    first: list[float]
    later: list[float]


def delays(server: Server, job: Job, responses: Sequence[Response]) -> Delays:
    check(server, job, responses)
    found = Delays([], [])
    for response in responses:
        for frame in response.frames():
            for position, due in stamps(server.protocol.text(frame)):
                (found.later if position else found.first).append(frame.at - due)
    return found


def percentile(values: Sequence[float], rank: float) -> float:
    return sorted(values)[min(int(len(values) * rank / 100), len(values) - 1)]


class Gate:
    """Holds models back before their first token."""

    def __init__(self, server: Server) -> None:
        self.path = str(server.folder / new_id())
        self._waiting = Path(f"{self.path}.waiting")
        self._waiting.touch()

    async def holds(self, count: int) -> None:
        await until(lambda: self._waiting.stat().st_size >= count)

    def open(self) -> None:
        Path(self.path).touch()
