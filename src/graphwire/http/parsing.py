"""Reads what a client sent, within the limits."""

import base64
import re
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request

from graphwire.errors import BadInput, TooLarge
from graphwire.http.problems import NotJson
from graphwire.runs.limits import Limits

_NOT_IN_IDS = re.compile("[\x00-\x1f\x7f-\x9f/\ud800-\udfff]")
_WHOLE_NUMBER = re.compile("[0-9]{1,15}")
_THREADS_CURSOR = re.compile(r"([0-9]{1,17})\.(.+)")


async def read_json(request: Request, limits: Limits) -> Any:
    # Another site's page cannot send this type without asking first.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise NotJson("Send JSON, with `Content-Type: application/json`.")
    body = await _read_body(request, limits.body_bytes)
    too_deep = BadInput(f"The JSON nests deeper than {limits.json_depth} levels.")
    try:
        value = msgspec.json.decode(body or b"{}")
    except RecursionError:
        raise too_deep from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(f"The body is not valid JSON: {error}") from None
    if body.count(b"{") + body.count(b"[") > limits.json_depth and _is_deeper(value, limits.json_depth):
        raise too_deep
    return value


async def _read_body(request: Request, limit: int) -> bytearray:
    too_large = f"The body is larger than {limit} bytes."
    declared = request.headers.get("content-length", "")
    if _WHOLE_NUMBER.fullmatch(declared) and int(declared) > limit:
        raise TooLarge(too_large)
    body = bytearray()
    try:
        async for piece in request.stream():
            body += piece
            if len(body) > limit:
                raise TooLarge(too_large)
    except ClientDisconnect:
        raise BadInput("The body was cut short.") from None
    return body


def _is_deeper(value: Any, depth: int) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(depth):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) in (dict, list)
        ]
    return bool(level)


def check_id(value: str, name: str, limits: Limits, *, slashes: bool = False) -> str:
    if not 0 < len(value) <= limits.id_length:
        raise BadInput(f"{name} must have 1 to {limits.id_length} characters.")
    if _NOT_IN_IDS.search(value.replace("/", "") if slashes else value):
        raise BadInput(f"{name} may not hold {'' if slashes else 'a slash or '}a control character.")
    return value


def whole_number(text: str, name: str, least: int = 0, most: int | None = None) -> int:
    if not _WHOLE_NUMBER.fullmatch(text) or int(text) < least or (most is not None and int(text) > most):
        raise BadInput(f"{name} must be a whole number from {least}{'' if most is None else f' to {most}'}.")
    return int(text)


def write_cursor(updated: int, thread: str) -> str:
    return base64.urlsafe_b64encode(f"{updated}.{thread}".encode()).decode().rstrip("=")


def read_cursor(cursor: str) -> tuple[int, str]:
    try:
        found = _THREADS_CURSOR.fullmatch(base64.urlsafe_b64decode(f"{cursor}==").decode())
    except ValueError:
        found = None
    if found is None:
        raise BadInput("`before` must be the `next` of an earlier page.")
    return int(found[1]), found[2]
