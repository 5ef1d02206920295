"""Refusals as `application/problem+json`."""

import logging
import secrets
from collections.abc import Mapping
from http import HTTPStatus

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.responses import Response

from graphwire.errors import Refusal
from graphwire.events import to_json
from graphwire.events.values import clean_text
from graphwire.runs import log

Whose = tuple[str | None, str | None, str | None]
"""The run, the thread and the user of a request, as far as they are known."""

PROBLEM_TYPE = "application/problem+json"
_DETAIL_LENGTH = 500
_STATUSES = {
    "unauthorized": 401,
    "not_found": 404,
    "not_pending": 409,
    "thread_busy": 409,
    "too_large": 413,
    "not_json": 415,
    "too_many_runs": 429,
    "store_unavailable": 503,
    "shutting_down": 503,
}


class Unauthorized(Refusal):
    code = "unauthorized"


class NotJson(Refusal):
    code = "not_json"


class WrongHost(Refusal):
    code = "wrong_host"


class Problem(Struct):
    """A refusal. `code` is for programs and `detail` for people."""

    type: str
    title: str
    status: int
    detail: str
    code: str


def problem_response(error: Exception, whose: Whose = (None, None, None)) -> Response:
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        return _response(error.status_code, code, str(error.detail), error.headers)
    if isinstance(error, Refusal):
        status = _STATUSES.get(error.code, 400)
        if error.__cause__ is not None and status == 503:
            log.note(logging.WARNING, f"store_unavailable: {error.__cause__!r}", *whose)
        return _response(
            status, error.code, str(error), {"retry-after": "1"} if status in (429, 503) else None
        )
    ref = secrets.token_hex(6)
    log.note(logging.ERROR, f"request failed ref={ref}", *whose, error)
    # Every DB-API driver gives this name to a database that is down, locked or full.
    if any(kind.__name__ == "OperationalError" for kind in type(error).__mro__):
        return _response(503, "store_unavailable", f"The database cannot be used just now (ref {ref}).", None)
    return _response(500, "internal", f"The server failed. Its log has the cause under ref {ref}.", None)


def _response(status: int, code: str, detail: str, headers: Mapping[str, str] | None) -> Response:
    problem = Problem(
        "about:blank", HTTPStatus(status).phrase, status, clean_text(detail[:_DETAIL_LENGTH]), code
    )
    return Response(to_json(problem), status, {**(headers or {}), "cache-control": "no-store"}, PROBLEM_TYPE)
