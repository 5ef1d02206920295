"""Reads what a client sent, within the limits."""

import re
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request

from graphwire.errors import BadInput, TooLarge
from graphwire.http.problems import NotJson
from graphwire.runs.limits import Limits

CONTROLS = r"\x00-\x1f\x7f-\x9f"
DIGITS = 15
THREADS_CURSOR = re.compile(r"([0-9]{1,17})\.((?:[0-9a-f]{2})+)")

_NOT_IN_IDS = re.compile(f"[{CONTROLS}/\ud800-\udfff]")
_WHOLE_NUMBER = re.compile(f"[0-9]{{1,{DIGITS}}}")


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
    return f"{updated}.{thread.encode().hex()}"


def read_cursor(cursor: str) -> tuple[int, str]:
    found = THREADS_CURSOR.fullmatch(cursor)
    if found is None:
        raise BadInput("`before` must be the `next` of an earlier page.")
    return int(found[1]), bytes.fromhex(found[2]).decode(errors="replace")
