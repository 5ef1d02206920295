"""Keeps the benchmark runnable. No time is asserted, and no peer is installed."""

import gc
import importlib
import os
from types import SimpleNamespace

import pytest

from bench import load
from bench.__main__ import SECTIONS
from bench.behaviour import CASES
from bench.client import Response
from bench.contenders import LOOP, Setup, keep_to_loopback
from bench.protocols import Native
from bench.report import Plan
from bench.served.job import Job, stamp
from bench.served.loop import sse

# Each row starts servers of its own, so the longer sections run one.
ONE_ROW = {"wide": "fan-out", "delay": "on SQLite", "capacity": "graphwire", "sync-nodes": "graphwire"}
SCRIPTS = ("page", "recordings")


@pytest.fixture
def rows(capsys, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    keep_to_loopback()

    def run(section):
        SECTIONS[section](Plan(peers=False, tiny=True, only=ONE_ROW.get(section, "")))
        lines = capsys.readouterr().out.splitlines()
        return [line.split(" | ")[1:] for line in lines if line.startswith("| ")][1:]

    yield run
    gc.unfreeze()


@pytest.mark.parametrize("section", [name for name in SECTIONS if name not in ("behaviour", *SCRIPTS)])
def test_a_section_prints_figures(rows, section, program):
    if section == "stores":
        program("redis-server", "apt-get install redis-server")
    assert any(cell[0].isdigit() for cell in rows(section)[-1])


def test_graphwire_passes_every_behaviour_case(rows):
    assert [cells[0][:3] for cells in rows("behaviour")] == ["Yes"] * len(CASES)


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_still_imports(script):
    assert callable(importlib.import_module(f"bench.{script}").main)


def checked(job, texts, *more, graph="chat"):
    server = SimpleNamespace(name=LOOP, protocol=Native(), setup=Setup(graph), log="")
    frames = [sse(event) for event in (*({"type": "token", "text": text} for text in texts), *more)]
    load.check(server, job, [Response(0, None, 200, [(0, frame) for frame in frames])])


@pytest.mark.parametrize("job", [Job(3), Job(3, stamped=True)])
@pytest.mark.parametrize("order", [(0, 1), (0, 1, 1, 2), (0, 2, 1)])
def test_an_answer_that_is_cut_doubled_or_reordered_is_refused(job, order):
    tokens = [stamp(position, 1.0) for position in range(3)] if job.stamped else job.words()
    checked(job, tokens)
    with pytest.raises(load.BrokenAnswer):
        checked(job, [tokens[position] for position in order])


def test_an_error_or_lost_progress_is_refused():
    with pytest.raises(load.BrokenAnswer):
        checked(Job(), Job().words(), {"type": "error"})
    with pytest.raises(load.BrokenAnswer):
        checked(Job(), Job().words(), graph="progress")
