"""The API's description, built from the types that the routes use."""

from collections.abc import Collection, Mapping
from http import HTTPStatus
from typing import Any

import msgspec

from graphwire.dialects.ag_ui.request import RunAgentInput
from graphwire.dialects.ai_sdk.request import ChatRequest
from graphwire.events import PROTOCOL
from graphwire.http.parsing import CONTROLS, DIGITS, THREADS_CURSOR
from graphwire.http.problems import PROBLEM_TYPE, Problem
from graphwire.http.shapes import Cancel, Cancelled, Health, NewRun, RunStarted, Threads
from graphwire.runs.history import History
from graphwire.runs.limits import Limits

TURNS_PAGE, THREADS_PAGE, LARGEST_PAGE = 20, 50, 200

_Json = dict[str, Any]
_SCHEMAS = "#/components/schemas/{name}"
_STREAM = {
    "description": "Server-Sent Events. A frame's `data` is one event, and its `id` that event's position.",
    "content": {"text/event-stream": {}},
}
_NOTHING_LEFT = {"description": "The run has ended, and there are no further events."}


def describe(limits: Limits, input_keys: Collection[str], root: str, more_paths: Mapping[str, Any]) -> _Json:
    types = (
        NewRun,
        RunStarted,
        Cancel,
        Cancelled,
        History,
        Threads,
        Health,
        Problem,
        RunAgentInput,
        ChatRequest,
    )
    _, schemas = msgspec.json.schema_components(types, ref_template=_SCHEMAS)
    _add_rules(schemas[NewRun.__name__], limits, input_keys)
    return {
        "openapi": "3.1.0",
        "info": {"title": "graphwire", "version": str(PROTOCOL)},
        "servers": [{"url": root or "/"}],
        "paths": {**_paths(limits), **more_paths},
        "components": {"schemas": schemas},
    }


def _id(limits: Limits, without: str = "") -> _Json:
    pattern = f"^[^{CONTROLS}{without}]+$"
    return {"type": "string", "minLength": 1, "maxLength": limits.id_length, "pattern": pattern}


def _add_rules(new_run: _Json, limits: Limits, input_keys: Collection[str]) -> None:
    """What the type cannot say: which fields go together, and this server's keys and lengths."""
    fields = new_run["properties"]
    fields["message_id"] = fields["replaces"] = _id(limits)
    fields["input"] = _only({key: {} for key in input_keys})
    turn = {name: fields[name] for name in ("message", "input", "message_id", "replaces")}
    forms = {"message": turn, "input": turn, **{name: {name: fields[name]} for name in ("resume", "retry")}}
    new_run["anyOf"] = [{**_only(allowed), "required": [name]} for name, allowed in forms.items()]


def _only(properties: _Json) -> _Json:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _paths(limits: Limits) -> _Json:
    id, number = _id(limits, "/"), {"type": "integer", "maximum": 10**DIGITS - 1}
    thread, run = _parameter("thread", "path", id), _parameter("run", "path", id)
    position = [
        _parameter("after", "query", {**number, "minimum": 0}),
        _parameter("Last-Event-ID", "header", {"type": "string", "pattern": f"^[0-9]{{0,{DIGITS}}}$"}),
    ]
    start = operation(
        "Start a run. With `Accept: text/event-stream`, also stream it.",
        [thread, _parameter("Idempotency-Key", "header", _id(limits)), *position],
        {200: _STREAM, 201: _json(RunStarted), 204: _NOTHING_LEFT},
        (404, 409, 429),
        body=_json(NewRun),
    )
    cancel = operation("Stop the active run.", [thread], {200: _json(Cancelled)}, (404,), body=_json(Cancel))
    events = operation("Follow a run.", [run, *position], {200: _STREAM, 204: _NOTHING_LEFT}, (404,))
    turn = _parameter("before", "query", {**number, "minimum": 1})
    history = operation("Read a thread.", [thread, turn, _limit(TURNS_PAGE)], {200: _json(History)}, (404,))
    delete = operation(
        "Delete a thread and its checkpoints.", [thread], {204: {"description": "Gone."}}, (404, 409)
    )
    cursor = _parameter("before", "query", {"type": "string", "pattern": f"^{THREADS_CURSOR.pattern}$"})
    threads = operation("List the user's threads.", [cursor, _limit(THREADS_PAGE)], {200: _json(Threads)})
    return {
        "/threads/{thread}/runs": {"post": start},
        "/threads/{thread}/cancel": {"post": cancel},
        "/runs/{run}/events": {"get": events},
        "/threads/{thread}": {"get": history, "delete": delete},
        "/threads": {"get": threads},
        **_dialect_paths(_parameter("chat", "path", id)),
        "/healthz": {"get": operation("Check the server and its store.", [], {200: _json(Health)})},
    }


def _dialect_paths(chat: _Json) -> _Json:
    def post(protocol: str, body: type) -> _Json:
        stream = {**_STREAM, "description": f"Server-Sent Events, as {protocol} defines them."}
        return operation(
            f"Start or join a run in {protocol}.", [], {200: stream}, (404, 409, 429), _json(body)
        )

    always = _parameter("always", "query", {"type": "boolean"})
    replay = {**_STREAM, "description": "The newest turn as UI message chunks, from its start and then live."}
    idle = {
        "description": "There is no turn or, unless `always` is true, the newest is complete or cancelled."
    }
    resume = operation("Reconnect an AI SDK client.", [chat, always], {200: replay, 204: idle})
    array = {"application/json": {"schema": {"type": "array", "items": {"type": "object"}}}}
    messages = operation("Read a chat.", [chat], {200: {"description": "`UIMessage`s.", "content": array}})
    return {
        "/ag-ui": {"post": post("AG-UI", RunAgentInput)},
        "/ai-sdk": {"post": post("the AI SDK's protocol", ChatRequest)},
        "/ai-sdk/{chat}/stream": {"get": resume},
        "/ai-sdk/{chat}/messages": {"get": messages},
    }


def operation(
    summary: str,
    parameters: list[_Json],
    answers: Mapping[int, _Json],
    refusals: tuple[int, ...] = (),
    body: _Json | None = None,
) -> _Json:
    statuses = 400, 401, 403, 503, *refusals, *((413, 415) if body else ())
    problems = {
        status: {**_json(Problem, PROBLEM_TYPE), "description": HTTPStatus(status).phrase}
        for status in statuses
    }
    responses = {str(status): answer for status, answer in sorted({**answers, **problems}.items())}
    described = {"summary": summary, "parameters": parameters, "responses": responses}
    return {**described, "requestBody": {**body, "required": True}} if body else described


def _json(kind: type, media_type: str = "application/json") -> _Json:
    schema = {"$ref": _SCHEMAS.format(name=kind.__name__)}
    return {"description": kind.__doc__, "content": {media_type: {"schema": schema}}}


def _parameter(name: str, place: str, schema: _Json) -> _Json:
    return {"name": name, "in": place, "required": place == "path", "schema": schema}


def _limit(default: int) -> _Json:
    schema = {"type": "integer", "minimum": 1, "maximum": LARGEST_PAGE, "default": default}
    return _parameter("limit", "query", schema)
