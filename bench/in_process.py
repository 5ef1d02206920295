"""`stream` and `astream` beside the floor and the hand-written loop, and how their cost grows.

Each contender has a process of its own, since graphwire changes LangChain's token path where it runs.
"""

import asyncio
import functools
import gc
import multiprocessing
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from statistics import median

from langgraph.checkpoint.memory import InMemorySaver

import graphwire
from bench import load
from bench.client import frames_in
from bench.contenders import FLOOR, GRAPHWIRE, LOOP, OWN
from bench.protocols import Native, new_id
from bench.report import Plan, beside_first, number, row, table
from bench.served import graphs, loop
from bench.served.job import Job


@dataclass(frozen=True)
class Case:
    job: Job
    graph: str = "chat"
    runs: int = 1
    arguments: tuple[int, ...] = ()
    earlier_turns: int = 0

    @property
    def is_sync(self) -> bool:
        return self.graph == "sync_chat"


_GROWTH = {
    "Tokens": (1000, lambda size: Case(Job(size))),
    "Chinese tokens": (1000, lambda size: Case(Job(size, language="zh"))),
    "Branches": (50, lambda size: Case(Job(size=size), "fan_out")),
    "Rounds of 5 tool calls": (5, lambda size: Case(Job(size=size), "agent")),
    "Levels of nesting": (3, lambda size: Case(Job(), "nested", arguments=(size,))),
    "Rows in each of 20 payloads": (100, lambda size: Case(Job(size=size), "progress")),
    "Turns in the thread": (100, lambda size: Case(Job(), "long_chat", earlier_turns=size)),
}


class Runs:
    """One contender's ways to run a turn. Each gives the frames that it would send."""

    def __init__(self, name: str, case: Case) -> None:
        graph = getattr(graphs, case.graph)(*case.arguments)
        self.name, self.graph = name, graph.copy({"checkpointer": InMemorySaver()})
        self.wire = graphwire.Wire(self.graph) if name == GRAPHWIRE else None

    def stream(self, input, config):
        if self.name == FLOOR:
            return self.graph.invoke(input, config)
        if self.name == LOOP:
            return [loop.frame(part) for part in self.graph.stream(input, config, **loop.options())]
        return [graphwire.to_sse(event) for event in self.wire.stream(input, config=config)]

    async def astream(self, input, config):
        if self.name == FLOOR:
            return await self.graph.ainvoke(input, config)
        if self.name == LOOP:
            return [loop.frame(part) async for part in self.graph.astream(input, config, **loop.options())]
        return [graphwire.to_sse(event) async for event in self.wire.astream(input, config=config)]

    def prepare(self, case: Case):
        thread = new_id()
        if case.earlier_turns:
            asyncio.run(self.astream(*loop.turn(str(Job(size=case.earlier_turns, forget=True)), thread)))
        return loop.turn(str(case.job), thread)

    def text(self, output) -> str:
        if self.name == FLOOR:
            return output["messages"][-1].content
        return "".join(map(Native().text, frames_in([(0, b"".join(output))])))


_runs_for = functools.cache(Runs)


def measure(name: str, case: Case, memory: bool = False) -> float:
    """The CPU seconds of one run, over all threads, or else its peak of allocated bytes."""
    runs = _runs_for(name, case)
    turns = [runs.prepare(case) for _ in range(case.runs)]

    outputs = []

    def one_by_one():
        with _spending(memory) as spent:
            outputs.extend(runs.stream(*turn) for turn in turns)
        return spent[0]

    async def one_by_one_async():
        with _spending(memory) as spent:
            outputs.extend([await runs.astream(*turn) for turn in turns])
        return spent[0]

    spent = one_by_one() if case.is_sync else asyncio.run(one_by_one_async())
    if not all(case.job.is_whole(runs.text(output)) for output in outputs):
        raise load.BrokenAnswer(f"{name} gave {str(outputs[0])[-600:]}")
    return spent / case.runs


@contextmanager
def _spending(memory: bool):
    gc.freeze()  # or a full collection of everything imported would fall on some rounds only
    if memory:
        tracemalloc.start()
    spent, began = [], time.process_time()
    yield spent
    spent.append(tracemalloc.get_traced_memory()[1] if memory else time.process_time() - began)
    tracemalloc.stop()


@contextmanager
def _processes(names):
    """Gives a function that measures a case in each. CPU is measured after a round to warm up."""
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        pools = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in names}

        def rounds(case, count, memory=False):
            if not memory:
                wait([pools[name].submit(measure, name, case) for name in names])
            return load.interleaved(
                names, count, lambda name: pools[name].submit(measure, name, case, memory).result()
            )

        yield rounds


def in_process(plan: Plan) -> None:
    table("CPU, µs per token (times the floor)", "Driver", "Tokens", *OWN)
    with _processes(OWN) as rounds:
        for driver, graph in (("`stream`", "sync_chat"), ("`astream`", "chat")):
            for tokens, runs in ((20, 20), (2000, 1)):
                case = Case(Job(plan.size(tokens, 5)), graph, plan.size(runs))
                if plan.wants(f"{driver} {tokens:,}"):
                    cells = beside_first(rounds(case, plan.rounds(25)), 1e6 / case.job.tokens)
                    row(driver, f"{tokens:,}", *cells)


def growth(plan: Plan) -> None:
    columns = ("CPU ms", "floor's CPU ms", "Peak MB", "floor's peak MB")
    table("One run through `astream`, at a size and at ten times it (growth)", "Size", *columns)
    with _processes((GRAPHWIRE, FLOOR)) as rounds:
        for name, (full, make) in _GROWTH.items():
            if plan.wants(name):
                size = plan.size(full, 1)
                cases = make(size), make(10 * size)
                cpu = zip(*(rounds(case, plan.rounds(3)) for case in cases), strict=True)
                peak = zip(*(rounds(case, 1, memory=True) for case in cases), strict=True)
                cells = [*(_grown(*pair, 1e3) for pair in cpu), *(_grown(*pair, 1e-6) for pair in peak)]
                row(f"{name}: {size:,} → {10 * size:,}", *cells)


def _grown(small, large, unit):
    small, large = median(small) * unit, median(large) * unit
    return f"{number(small)} → {number(large)} ({large / small:.1f})"
