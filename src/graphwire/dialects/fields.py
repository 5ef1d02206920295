"""JSON that both dialects send in the same shape."""

from typing import Any

from msgspec import to_builtins

from graphwire.dialects.ask import Json
from graphwire.events import Citation, Interrupt, Usage
from graphwire.events.view import MessageView, StepView, TaskView

CARD_FAULTS = {"failed": "The tool failed.", "cancelled": "The call was cancelled."}


def present(**fields: Any) -> Json:
    """Both protocols fail on a null where a field should be absent."""
    return {name: value for name, value in fields.items() if value is not None}


def usage_fields(usage: Usage) -> Json:
    sent, made, total = usage.input_tokens, usage.output_tokens, usage.total_tokens
    return {"inputTokens": sent, "outputTokens": made, "totalTokens": total}


def about(message: MessageView) -> Json:
    """What neither protocol has a field for."""
    return present(role=message.role, task=message.task, status=message.status)


def describe(question: Interrupt) -> Json:
    known = present(options=question.options, approval=question.approval, toolCallIds=question.tools)
    return {"id": question.id, "value": question.value, **known}


def content(part: TaskView | StepView | Citation) -> Json:
    return {name: value for name, value in to_builtins(part).items() if name not in ("type", "id")}
