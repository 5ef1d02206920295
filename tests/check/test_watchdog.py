"""What the watchdog records, apart from any graph."""

import asyncio
import time
from contextlib import closing

from graphwire import Policy
from graphwire.check import watchdog
from graphwire.check.trace import Trace


def test_a_stall_counts_though_the_run_ends_before_the_watchdog_wakes(monkeypatch):
    trace = Trace(Policy(), None, False, 2)
    with closing(asyncio.new_event_loop()) as loop:
        dog = watchdog.Watchdog(loop, trace, 0.5)
        wait = dog._closed.wait
        monkeypatch.setattr(dog._closed, "wait", lambda timeout: wait())
        with dog:
            time.sleep(0.3)
    assert sum(seconds for _, seconds in trace.stalls) > 0.1
