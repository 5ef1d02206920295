"""What `serve --dev` adds: a timed trace of recent runs, and the page that shows it.

A trace holds what the policy hides, so it stays in this process's memory and is given only to this machine.
"""

import ipaddress
import threading
import time
from typing import Any

from msgspec import structs
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from graphwire.errors import NotFound
from graphwire.events import Event, Reasoning, Start, Terminal, Token
from graphwire.http.api import Api, Call, json_response
from graphwire.http.parsing import whole_number
from graphwire.translate.diagnostics import AnswerRecord, CallRecord, Record, TaskRecord
from graphwire.web.page import Page

MAX_RUNS = 50
MAX_TEXT_ENTRIES = 2000
MAX_ENTRIES = 10_000
_MAX_CALL_TEXT = 2000


class _InspectorPage(Page):
    bundle = "dev"


def with_inspector(page: Page) -> dict[str, Any]:
    """The arguments for `Wire.asgi` that collect traces and show them in this page."""
    inspector = Inspector()
    return {"page": _InspectorPage(**vars(page)), "routes": [inspector.routes], "observer": inspector.observe}


class Trace:
    """One run's observer. Each entry is `{"at": milliseconds, kind: record}`."""

    def __init__(self, run: str, thread: str) -> None:
        self.run, self.thread = run, thread
        self.message: str | None = None
        self.entries: list[dict[str, Any]] = []
        self.dropped = 0
        self._texts = 0
        self._began = time.perf_counter()

    def __call__(self, record: Record) -> None:
        if isinstance(record, Start):
            self.message = record.message
        if entry := _entry(record):
            self._texts += isinstance(record, Token | Reasoning)
            if self._has_room(record):
                self.entries.append({"at": round((time.perf_counter() - self._began) * 1000, 1), **entry})
            else:
                self.dropped += 1

    def _has_room(self, record: Record) -> bool:
        if isinstance(record, Token | Reasoning) and self._texts > MAX_TEXT_ENTRIES:
            return False
        return len(self.entries) < MAX_ENTRIES or isinstance(record, Terminal)


def _entry(record: Record) -> dict[str, Any] | None:
    if isinstance(record, CallRecord):
        return {"call": structs.replace(record, prompt=(), text=record.text[:_MAX_CALL_TEXT])}
    if isinstance(record, TaskRecord):
        return {"task": record}
    if isinstance(record, AnswerRecord):
        return {"answer": record}
    return {"event": record} if isinstance(record, Event) else None


class Inspector:
    def __init__(self) -> None:
        self._traces: dict[str, Trace] = {}
        self._lock = threading.Lock()

    def observe(self, run: str, thread: str) -> Trace:
        with self._lock:
            trace = self._traces[run] = Trace(run, thread)
            if len(self._traces) > MAX_RUNS:
                del self._traces[next(iter(self._traces))]
        return trace

    def routes(self, api: Api) -> list[BaseRoute]:
        return [
            api.route("/dev/threads/{thread}", GET=self._runs),
            api.route("/dev/runs/{run}", GET=self._trace),
        ]

    async def _runs(self, call: Call) -> Response:
        thread = call.path_id("thread")
        with self._lock:
            traces = [trace for trace in self._traces.values() if trace.thread == thread]
        runs = [{"run": t.run, "message": t.message} for t in traces if await _may_read(call, t.run)]
        return json_response({"runs": runs})

    async def _trace(self, call: Call) -> Response:
        trace = self._traces.get(call.path_id("run"))
        if trace is None or not await _may_read(call, trace.run):
            raise NotFound("There is no trace of this run.")
        after = whole_number(call.request.query_params.get("after", "0"), "`after`")
        return json_response({"entries": trace.entries[after:], "dropped": trace.dropped})


async def _may_read(call: Call, run: str) -> bool:
    try:
        return _is_local(call.request) and bool(await call.runs.find(call.user, run))
    except NotFound:
        return False


def _is_local(request: Request) -> bool:
    """Not through a proxy, and not from another site's page, even one that CORS lets use the API."""
    if any(name in request.headers for name in ("origin", "forwarded", "x-forwarded-for", "x-real-ip")):
        return False
    return is_loopback(request.url.hostname or "") and is_loopback(
        request.client.host if request.client else ""
    )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
