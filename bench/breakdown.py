"""Adds graphwire's work to the floor one layer at a time, where a target is hardest to reach."""

import gc
import time
from contextlib import ExitStack
from functools import partial

from bench import load
from bench.contenders import FLOOR, GRAPHWIRE, TICKER, Setup, serving
from bench.cpu import PACED, costs_of, scaled
from bench.in_process import Case, Runs
from bench.report import Plan, beside_first, row, table
from bench.served.job import Job
from graphwire import Done, Policy
from graphwire.runs.execution import Execution, Past, Request
from graphwire.runs.pool import ElasticPool

_POLICY = Policy()
_THREAD = ElasticPool(1, "aside", linger=1)
_SHORT = Case(Job(), "sync_chat")
_SERVED = {
    "The floor": (FLOOR, Setup()),
    "Only a write to each socket every 40 ms": (TICKER, Setup()),
    "graphwire, with later text held to the end": (GRAPHWIRE, Setup(module="bench.served.unflushed")),
    "graphwire, with its log in memory": (GRAPHWIRE, Setup(store="memory")),
    "graphwire, with its log in SQLite": (GRAPHWIRE, Setup()),
}


def breakdown(plan: Plan) -> None:
    floor = Runs(FLOOR, _SHORT)
    translated = partial(_translated, floor.graph)
    layers = {
        "The floor": floor.stream,
        "With callbacks, translated into events": translated,
        "That on a thread of its own, so that events arrive while a node works": partial(_aside, translated),
        "`stream`: also the claim, the log and the frames": Runs(GRAPHWIRE, _SHORT).stream,
    }
    results = load.interleaved(list(layers.values()), plan.rounds(41), partial(_cpu_per_run, floor))
    _rows("A 20-token answer through `stream`", layers, results, 1e6 / _SHORT.job.tokens)

    work = scaled(plan, PACED)
    with ExitStack() as stack:
        servers = [stack.enter_context(serving([name], setup))[0] for name, setup in _SERVED.values()]
        results = [[cost.cpu for cost in each] for each in costs_of(servers, work, plan.rounds(7))]
    _rows("50 streams at 50 tokens a second", _SERVED, results, 1e6 / work.tokens)


def _rows(title, names, results, unit):
    table(title, "Layer", "CPU µs per token (times the floor)")
    for name, cell in zip(names, beside_first(results, unit), strict=True):
        row(name, cell)


def _cpu_per_run(runs, layer):
    turns = [runs.prepare(_SHORT) for _ in range(10)]
    gc.freeze()
    began = time.process_time()
    for turn in turns:
        layer(*turn)
    return (time.process_time() - began) / len(turns)


def _translated(graph, input, config):
    thread, past = config["configurable"]["thread_id"], Past("", completed=True)
    execution = Execution(graph, _POLICY, Request(input), run="run", thread=thread, past=past, wake=bool)
    execution.prepare()
    execution.run()
    if execution.drain().events[-1] != Done("complete"):
        raise load.BrokenAnswer("The run did not complete.")


def _aside(layer, *turn):
    _THREAD.submit(layer, *turn).result()
