"""Reads a `RunAgentInput`."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from graphwire.dialects.ask import Ask, Json, Replies, Said, parse, previous_user_id
from graphwire.dialects.attachments import Attachment

RESULT_PREFIX = "result-"
"""Marks the tool messages that the server made."""

_CONVERSATION = ("user", "assistant", "tool")
_MEDIA = ("image", "audio", "video")


class ResumeEntry(Struct, rename="camel"):
    interrupt_id: str
    status: Literal["resolved", "cancelled"]
    payload: Any = None


class RunAgentInput(Struct, rename="camel"):
    """AG-UI's request. `tools` and `context` are ignored, as is `state` beyond `Policy.input_keys`."""

    thread_id: str
    run_id: str
    messages: list[dict[str, Any]]
    state: Any = None
    forwarded_props: Any = None
    resume: list[ResumeEntry] | None = None


class _Source(Struct, rename="camel"):
    type: str
    value: str
    mime_type: str | None = None


class _Part(Struct):
    type: str
    text: str = ""
    source: _Source | None = None
    filename: str | None = None
    metadata: Any = None


class _UserMessage(Struct):
    id: str
    content: str | list[_Part]


def read(body: RunAgentInput) -> Ask:
    props = body.forwarded_props if isinstance(body.forwarded_props, dict) else {}
    edit, regenerate, retry = (props.get(name) is True for name in ("edit", "regenerate", "retry"))
    entries = body.resume or ()
    replies = Replies(
        values={entry.interrupt_id: entry.payload for entry in entries if entry.status == "resolved"},
        results={call: _result(message) for call, message in own_results(body.messages)},
        dismissed={entry.interrupt_id for entry in entries if entry.status == "cancelled"},
    )
    state = body.state if isinstance(body.state, dict) else {}
    branch: Literal["edit", "regenerate"] | None = "edit" if edit else "regenerate" if regenerate else None
    return Ask(body.thread_id, body.run_id, _said(body.messages), replies, state, branch, retry)


def own_results(messages: list[Json]) -> Iterator[tuple[str, Json]]:
    """The tool messages that the client wrote, each with its call's id."""
    for message in messages:
        match message:
            case {"role": "tool", "toolCallId": str(call), "id": str(id)} if id != RESULT_PREFIX + call:
                yield call, message


def _result(message: Json) -> Any:
    return {"error": message["error"]} if message.get("error") else message.get("content")


def _said(messages: list[Json]) -> Said | None:
    last = next((each for each in reversed(messages) if each.get("role") in _CONVERSATION), None)
    if last is None or last["role"] != "user":
        return None
    message = parse(last, _UserMessage, "The last user message")
    parts = [message.content] if isinstance(message.content, str) else list(map(_part, message.content))
    return Said(message.id, parts, previous_user_id(messages))


def _part(part: _Part) -> str | Attachment:
    if part.type == "text":
        return part.text
    filename = part.metadata.get("filename") if isinstance(part.metadata, dict) else part.filename
    filename = filename if isinstance(filename, str) else None
    if part.source is None or part.type not in (*_MEDIA, "document"):
        return Attachment(part.type, filename)
    source = part.source
    url = {"data": f"data:;base64,{source.value}", "url": source.value}.get(source.type)
    # A link need not say its media type, and a data URL says its own.
    untyped = part.type in _MEDIA and source.type == "url" and not source.value.startswith("data:")
    return Attachment(part.type, filename, source.mime_type or (f"{part.type}/*" if untyped else None), url)
