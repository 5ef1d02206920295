"""Measures for OpenTelemetry. They are taken once for each write to the store, never for each token."""

import functools
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, cast

from graphwire.errors import StoreUnavailable
from graphwire.events import Error, Event, Token
from graphwire.store import Ending, Store

_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Meters:
    def __init__(self) -> None:
        from opentelemetry import metrics

        meter = metrics.get_meter("graphwire")
        seconds = functools.partial(
            meter.create_histogram, unit="s", explicit_bucket_boundaries_advisory=_BOUNDS
        )
        self.active = meter.create_up_down_counter("graphwire.runs.active", "{run}", "Runs in this process")
        self.ended = meter.create_counter("graphwire.runs.ended", "{run}", "Runs that ended")
        self.first_token = seconds(
            "graphwire.run.time_to_first_token", description="From claim to first text"
        )
        self.delay = seconds(
            "graphwire.delivery.delay", description="From an event to its release to readers"
        )
        self.store = seconds("graphwire.store.duration", description="One step of the store")


_meters = functools.cache(Meters)


def meters() -> Meters | None:
    """None until the app sets a provider. An import of the API says little, since LangSmith makes one."""
    api = sys.modules.get("opentelemetry.metrics")
    # The API's own providers do nothing.
    exports = api and not type(api.get_meter_provider()).__module__.startswith(api.__name__)
    return _meters() if exports else None


def count_ending(ending: Ending, last: Event) -> None:
    if found := meters():
        found.ended.add(
            1, {"ending": ending, "code": last.code} if type(last) is Error else {"ending": ending}
        )


class RunMeter:
    def __init__(self, meters: Meters, claimed: float) -> None:
        self._meters = meters
        self._claimed: float | None = claimed
        self._waiting_since: float | None = None
        self._taken_since: float | None = None

    def watching(self, wake: Callable[[bool], None]) -> Callable[[bool], None]:
        """An execution wakes its driver when it first has something to send, which starts the delay."""

        def timed_wake(urgent: bool) -> None:
            self._waiting_since = self._waiting_since or time.monotonic()
            wake(urgent)

        return timed_wake

    def taking(self) -> None:
        self._taken_since, self._waiting_since = self._waiting_since, None

    def stored(self, events: Sequence[Event], opens: bool) -> None:
        if opens:
            self._meters.active.add(1)
        if self._taken_since is not None:
            self._meters.delay.record(time.monotonic() - self._taken_since)
        if self._claimed is not None and any(type(event) is Token for event in events):
            self._meters.first_token.record(max(time.time() - self._claimed, 0))
            self._claimed = None

    def over(self) -> None:
        self._meters.active.add(-1)


def timed(store: Store) -> Store:
    return cast(Store, _TimedStore(store))


class _TimedStore:
    def __init__(self, store: Store) -> None:
        self._store = store

    def without_waiting(self) -> Store | None:
        quick = self._store.without_waiting()
        return None if quick is None else timed(quick)

    def __getattr__(self, name: str) -> Any:
        step, found = getattr(self._store, name), meters()
        return functools.partial(_time, found, name, step) if found and callable(step) else step


def _time(meters: Meters, name: str, step: Callable[..., Any], *args: Any) -> Any:
    began = time.perf_counter()
    try:
        result = step(*args)
    except StoreUnavailable:
        meters.store.record(time.perf_counter() - began, {"step": name, "outcome": "unavailable"})
        raise
    meters.store.record(time.perf_counter() - began, {"step": name, "outcome": "ok"})
    return result
