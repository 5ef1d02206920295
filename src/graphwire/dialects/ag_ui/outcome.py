"""The event that ends an AG-UI run."""

from collections.abc import Container
from typing import Any

from graphwire.dialects.ag_ui.areas import Areas
from graphwire.dialects.ag_ui.request import RunAgentInput
from graphwire.dialects.ask import Json
from graphwire.dialects.fields import describe, present, usage_fields
from graphwire.dialects.turn import TurnState
from graphwire.events import Done, Error, Interrupt

_WORDS = ("question", "prompt", "message", "text", "description")


def run_started(request: RunAgentInput) -> Json:
    return {**_run("RUN_STARTED", request), "protocolVersion": "1.0"}


def run_finished(request: RunAgentInput, outcome: Json) -> Json:
    return {**_run("RUN_FINISHED", request), "outcome": outcome}


def _run(type: str, request: RunAgentInput) -> Json:
    return {"type": type, "threadId": request.thread_id, "runId": request.run_id}


def done(request: RunAgentInput, event: Done) -> Json:
    frame = run_finished(request, {"type": "success" if event.reason == "complete" else "cancelled"})
    return {**frame, "usage": [usage_fields(event.usage)]} if event.usage else frame


def error(event: Error) -> Json:
    return {"type": "RUN_ERROR", "message": event.message, "code": event.code, "metadata": {"ref": event.ref}}


def paused(request: RunAgentInput, turn: TurnState, areas: Areas, shown_calls: Container[str]) -> Json:
    if questions := [question for question in turn.pending if not turn.browser_call(question)]:
        interrupts = [_interrupt(each, areas.owner(each.task), shown_calls) for each in questions]
        return run_finished(request, {"type": "interrupt", "interrupts": interrupts})
    calls = [turn.browser_call(question) for question in turn.pending]
    return run_finished(request, {"type": "success", "pendingToolCallIds": calls})


def _interrupt(question: Interrupt, owner: str | None, shown_calls: Container[str]) -> Json:
    call = next((id for id in question.tools or () if id in shown_calls), None)
    return present(
        id=question.id,
        reason="tool_call" if call else "confirmation" if question.approval else "input_required",
        message=_words(question.value),
        toolCallId=call,
        responseSchema={"enum": question.options} if question.options else None,
        subagentRunId=owner,
        metadata=describe(question),
    )


def _words(value: Any) -> str | None:
    match value:
        case str():
            return value
        case {"action_requests": [*requests]}:
            return "\n\n".join(filter(None, map(_words, requests))) or None
        case dict():
            return next((value[key] for key in _WORDS if isinstance(value.get(key), str)), None)
    return None
