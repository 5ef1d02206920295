"""Keeps this process's claims alive, and passes on cancels that other workers took.

It has its own thread, so a node that blocks the event loop is not taken for a dead worker.
"""

import logging
import threading
import time
from collections.abc import Callable

from graphwire.errors import GraphwireError
from graphwire.runs.claims import made_at
from graphwire.store import Store

logger = logging.getLogger("graphwire.runs")

_TICK = 0.25
_RENEWALS_PER_LEASE = 5


class Lease:
    """One claim, as its owner sees it."""

    def __init__(self, store: Store, run: str, length: float) -> None:
        self.stop: Callable[[], None] | None = None
        self._store, self._run, self._length = store, run, length
        self._renewed = made_at(run)  # the process may have stalled since the store began to count
        self._lapsed = self._ended = False

    def renewed(self, at: float) -> None:
        self._lapsed = self._has_lapsed()
        self._renewed = at

    def end(self) -> None:
        self._lapsed, self._ended = self._has_lapsed(), True

    def _has_lapsed(self) -> bool:
        return self._lapsed or (not self._ended and time.time() - self._renewed >= self._length)

    def confirm(self) -> None:
        """Raises if the run was ended while this process stalled, or its thread was deleted since its end."""
        lapsed = self._has_lapsed()
        if lapsed or self._ended:  # a sync node can outlive its run
            (run,) = self._store.runs([self._run])
            if run is None or (lapsed and run.ending):
                raise GraphwireError("This run has lost its thread, and may write no more checkpoints.")


class Keeper:
    """Its thread exists only while there is something to keep."""

    def __init__(self, store: Store, lease: float) -> None:
        self._store, self._lease = store, lease
        self.leases: dict[str, Lease] = {}
        self._lock = threading.Lock()
        self._nudge = threading.Event()
        self._thread: threading.Thread | None = None

    def keep(self, run: str) -> Lease:
        with self._lock:
            lease = self.leases[run] = Lease(self._store, run, self._lease)
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._work, name="graphwire-keeper", daemon=True)
                self._thread.start()
            return lease

    def drop(self, run: str) -> None:
        if lease := self.leases.pop(run, None):
            lease.end()

    def retire(self) -> None:
        """Ends an idle thread now, and not at its next tick."""
        if not self.leases and (thread := self._thread):
            self._nudge.set()
            thread.join(0.02)

    def _work(self) -> None:
        renewed = time.time()
        interval = self._lease / _RENEWALS_PER_LEASE
        while leases := self._next_round(min(_TICK, interval)):
            try:
                if abs((now := time.time()) - renewed) >= interval:
                    self._store.renew(list(leases), self._lease)
                    renewed = now
                    for lease in leases.values():
                        lease.renewed(now)
                for run in self._store.halted(list(leases)):
                    if stop := leases[run].stop:
                        stop()
            except GraphwireError as error:
                logger.debug("Cannot renew leases: %s", error)

    def _next_round(self, wait: float) -> dict[str, Lease]:
        self._nudge.wait(wait)
        self._nudge.clear()
        with self._lock:
            leases = self.leases.copy()
            if not leases:
                self._thread = None
            return leases
