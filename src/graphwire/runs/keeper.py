"""Keeps this process's claims alive, and passes on cancels that other workers took.

It has its own thread, so a node that blocks the event loop is not taken for a dead worker.
"""

import logging
import threading
import time
from collections.abc import Callable

from graphwire.errors import GraphwireError
from graphwire.store import Store

logger = logging.getLogger("graphwire.runs")

_TICK = 0.25
_RENEWALS_PER_LEASE = 5


class Keeper:
    """Its thread exists only while there is something to keep."""

    def __init__(self, store: Store, lease: float) -> None:
        self._store, self._lease = store, lease
        self._stops: dict[str, Callable[[], None] | None] = {}
        self._lock = threading.Lock()
        self._nudge = threading.Event()
        self._thread: threading.Thread | None = None

    def keep(self, run: str, stop: Callable[[], None] | None = None) -> None:
        with self._lock:
            self._stops[run] = stop
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._work, name="graphwire-keeper", daemon=True)
                self._thread.start()

    def drop(self, run: str) -> None:
        self._stops.pop(run, None)

    def retire(self) -> None:
        """Ends an idle thread now, and not at its next tick."""
        if not self._stops and (thread := self._thread):
            self._nudge.set()
            thread.join(0.02)

    def _work(self) -> None:
        renewed = time.time()
        interval = self._lease / _RENEWALS_PER_LEASE
        while runs := self._next_round(min(_TICK, interval)):
            try:
                if abs(time.time() - renewed) >= interval:
                    self._store.renew(runs, self._lease)
                    renewed = time.time()
                for run in self._store.halted(runs):
                    if stop := self._stops.get(run):
                        stop()
            except GraphwireError as error:
                logger.debug("Cannot renew leases: %s", error)

    def _next_round(self, wait: float) -> list[str]:
        self._nudge.wait(wait)
        self._nudge.clear()
        with self._lock:
            runs = list(self._stops)
            if not runs:
                self._thread = None
            return runs
