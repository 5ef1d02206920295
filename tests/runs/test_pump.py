"""How long the pump lets text wait, on a clock that only the test moves."""

import asyncio
from types import SimpleNamespace

import pytest

from graphwire.runs import pump
from graphwire.runs.feed import Chunk, Feed
from graphwire.runs.gateway import Gateway
from graphwire.runs.recording import DELAY
from graphwire.store import MemoryStore


class Rig:
    """One run that always has text, and one reader that takes `reading` seconds to write it."""

    def __init__(self, monkeypatch):
        self.now, self.flushes, self.timers = 0.0, 0, []
        monkeypatch.setattr(pump, "time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(pump, "write", lambda store, appends: [None])
        self.pump = pump.Pump(Gateway(MemoryStore()))
        loop = asyncio.get_running_loop()
        self.pump._loop = SimpleNamespace(call_soon=loop.call_soon, call_later=self._call_later)
        self.live = pump.Live(self.pump, Feed(0, None))
        self.live.recording = SimpleNamespace(take=lambda: "text", settle=self._settle, is_failing=False)

    def _call_later(self, wait, callback, *args, context):
        self.timers.append((wait, lambda: callback(*args)))

    def _settle(self, outcome):
        self.flushes += 1
        return Chunk(self.flushes - 1, self.flushes, b"", False)

    def _pass(self, seconds):
        self.now += seconds

    async def next_wait(self, reading):
        self.live.feed.changed().add_done_callback(lambda _: self._pass(reading))
        self.pump.wake(self.live, False)
        wait, ring = self.timers.pop()
        self._pass(wait)
        ring()
        await asyncio.sleep(0)
        return wait


async def test_slow_delivery_shortens_the_wait_until_it_is_over(monkeypatch):
    rig = Rig(monkeypatch)
    waits = [await rig.next_wait(reading) for reading in (0, 0.01, 5, *[0] * 60)]
    assert waits[:2] == pytest.approx([DELAY, DELAY])
    assert waits[2] + 2 * 0.01 < 0.05
    assert 0 < waits[3] < waits[2], "even a flush that took seconds leaves the graphs some time"
    assert waits[-1] == pytest.approx(DELAY)


async def test_a_timer_that_rings_early_is_set_again(monkeypatch):
    rig = Rig(monkeypatch)
    rig.pump.wake(rig.live, False)
    rig.timers.pop()[1]()
    assert (rig.flushes, rig.timers[0][0]) == (0, pytest.approx(DELAY))
