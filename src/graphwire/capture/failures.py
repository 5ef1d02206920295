"""Sorts exceptions into outcomes and error codes. Their text stays private."""

import asyncio
from collections.abc import Mapping

from langgraph.errors import GraphDrained, GraphInterrupt, GraphRecursionError, ParentCommand

from graphwire.capture.signals import Failure, Outcome
from graphwire.errors import PublicError, UnsupportedVersion

MESSAGES = {
    "graph_error": "Something went wrong.",
    "model_error": "The model could not answer.",
    "tool_error": "A tool failed.",
    "timeout": "A step took too long.",
    "recursion_limit": "The graph reached its limit of steps.",
    "call_limit": "The agent reached its limit of model or tool calls.",
    "no_checkpointer": "The graph asked a question, but it has no checkpointer, so it could never resume.",
    "ambiguous_interrupt": (
        "Two tools in one ToolNode both asked a question, so an answer could reach the wrong tool. "
        "Give each call its own task, as create_agent does."
    ),
    "internal_error": "The stream could not be built.",
}


class Stopped(BaseException):
    """Unwinds a cancelled run from inside a callback. An `Exception` would set off retries and fallbacks."""


def failure(code: str, cause: BaseException | None = None) -> Failure:
    return Failure(code, MESSAGES[code], cause)


def outcome_of(error: BaseException) -> Outcome:
    match error:
        case ParentCommand():
            return "done"
        case GraphInterrupt():
            return "interrupted"
        case asyncio.CancelledError() | GeneratorExit() | GraphDrained() | Stopped():
            return "cancelled"
    return "failed"


def failure_of(error: BaseException, origins: Mapping[str, BaseException]) -> Failure:
    """`origins` holds the last exception that came out of a model, and out of a tool, by error code."""
    match error:
        case PublicError():
            return Failure(error.code, str(error), error)
        case UnsupportedVersion():
            return Failure("unsupported_version", str(error), error)
        case GraphRecursionError():
            return failure("recursion_limit", error)
    for code in ("model_error", "tool_error"):
        if code in origins and origins[code] in (error, error.__cause__):
            return failure(code, error)
    timed_out = isinstance(error, TimeoutError) or type(error).__name__ == "NodeTimeoutError"
    return failure("timeout" if timed_out else "graph_error", error)
