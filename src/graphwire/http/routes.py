"""The native API."""

from typing import Any

from msgspec import UNSET
from starlette.responses import Response
from starlette.routing import BaseRoute

from graphwire.capture.inputs import build_resume
from graphwire.errors import BadInput
from graphwire.http import openapi
from graphwire.http.api import Api, Call, json_response
from graphwire.http.parsing import read_cursor, whole_number, write_cursor
from graphwire.http.shapes import Cancel, Cancelled, Health, NewRun, RunStarted, Threads, ThreadSummary
from graphwire.store import Run


def native_routes(api: Api) -> list[BaseRoute]:
    return [
        api.route("/threads/{thread}/runs", POST=_start),
        api.route("/runs/{run}/events", GET=_events),
        api.route("/threads/{thread}", GET=_history, DELETE=_delete),
        api.route("/threads/{thread}/cancel", POST=_cancel),
        api.route("/threads", GET=_threads),
        api.route("/healthz", GET=_health, signed_in=False),
        api.route("/openapi.json", GET=_openapi, signed_in=False),
    ]


async def _start(call: Call) -> Response:
    thread, body, headers = call.path_id("thread"), await call.body(NewRun), call.request.headers
    after = _position(call)
    started = await call.start(
        thread,
        _input(call, body),
        key=headers.get("idempotency-key"),
        message_id=body.message_id or None,
        replaces=body.replaces or None,
    )
    if "text/event-stream" in headers.get("accept", "").lower():
        return _rest(call, started.run, after if started.joined else 0)
    return json_response(RunStarted(started.run.id, thread), 201)


def _input(call: Call, body: NewRun) -> Any:
    new_turn = body.message is not UNSET or body.input is not UNSET
    if new_turn + (body.resume is not UNSET) + (body.retry is not UNSET) != 1:
        raise BadInput("Send one of: `message` and/or `input`, `resume`, or `retry`.")
    if new_turn:
        return call.input(body.message or None, body.input or None)
    if body.replaces or body.message_id:
        raise BadInput("`replaces` and `message_id` go with `message` or `input`.")
    return build_resume(body.resume) if body.resume else None


async def _events(call: Call) -> Response:
    after = _position(call)
    return _rest(call, await call.runs.find(call.user, call.path_id("run")), after)


def _position(call: Call) -> int:
    after = whole_number(call.request.query_params.get("after", "0"), "`after`")
    # An EventSource keeps its first URL, so the header is the newer of the two.
    header = call.request.headers.get("last-event-id")
    return whole_number(header, "Last-Event-ID") if header else after


def _rest(call: Call, run: Run, after: int) -> Response:
    if run.ending and after >= run.length:
        return Response(status_code=204, headers={"cache-control": "no-store"})
    if after > run.length:
        raise BadInput(f"This run has no event {after}.")
    return call.stream(run, after)


async def _history(call: Call) -> Response:
    query = call.request.query_params
    before = whole_number(query["before"], "`before`", 1) if "before" in query else None
    history = await call.runs.history(
        call.user, call.path_id("thread"), before, _limit(call, openapi.TURNS_PAGE)
    )
    return json_response(history)


async def _threads(call: Call) -> Response:
    query, limit = call.request.query_params, _limit(call, openapi.THREADS_PAGE)
    before = read_cursor(query["before"]) if "before" in query else None
    found = await call.runs.threads(call.user, before, limit + 1)
    page = found[:limit]
    cursor = write_cursor(page[-1].updated, page[-1].id) if len(found) > limit else None
    return json_response(Threads([ThreadSummary(t.id, t.title, t.updated / 1e6) for t in page], cursor))


def _limit(call: Call, default: int) -> int:
    return whole_number(
        call.request.query_params.get("limit", str(default)), "`limit`", 1, openapi.LARGEST_PAGE
    )


async def _delete(call: Call) -> Response:
    await call.runs.delete(call.user, call.path_id("thread"))
    return Response(status_code=204)


async def _cancel(call: Call) -> Response:
    thread, headers = call.path_id("thread"), call.request.headers
    # A browser names its origin on every POST, so a bare one is not from a web page.
    bare = headers.get("content-length", "0") == "0" and not any(
        name in headers for name in ("origin", "content-type", "transfer-encoding")
    )
    body = Cancel() if bare else await call.body(Cancel)
    return json_response(Cancelled(thread, await call.runs.cancel(call.user, thread, body.run or None)))


async def _health(call: Call) -> Response:
    await call.runs.check_health()
    return json_response(Health("ok"))


async def _openapi(call: Call) -> Response:
    keys, root = call.runs.runner.policy.input_keys, call.request.scope.get("root_path", "")
    return json_response(openapi.describe(call.limits, keys, root, call.api.paths))
